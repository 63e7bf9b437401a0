package migration

// An evictionList holds chunks in the order in which one device is to evict them, as UVM's lists of root
// chunks do (uvm_pmm_gpu.c). The links are in the chunks themselves, so a move allocates nothing.
type evictionList struct {
	// head closes the ring of chunks: it follows the last and precedes the first. It has no block.
	head chunk
}

func (l *evictionList) init() {
	l.head.prev = &l.head
	l.head.next = &l.head
}

// first returns the block that is next in turn, or nil.
func (l *evictionList) first() *block { return l.head.next.block }

// chunks yields those of the list, from the first on.
func (l *evictionList) chunks(yield func(*chunk) bool) {
	for c := l.head.next; c != &l.head; c = c.next {
		if !yield(c) {
			return
		}
	}
}

// push adds a chunk that is on no list at the end.
func (l *evictionList) push(c *chunk) {
	last := l.head.prev
	c.prev = last
	c.next = &l.head
	last.next = c
	l.head.prev = c
}

// leaveList takes a chunk that has memory off its list. Links that stayed would keep freed blocks from the
// garbage collector.
func (c *chunk) leaveList() {
	c.prev.next = c.next
	c.next.prev = c.prev
	c.prev = nil
	c.next = nil
}
