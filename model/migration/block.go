package migration

import "time"

// A block is the state of one aligned 2 MiB of address space, on all processors: UVM's VA block
// (uvm_va_block_types.h).
//
// It fills six cache lines exactly. Random access is bound by how many lines each fault touches, so the
// state of a mechanism that few blocks use belongs behind a pointer, as advice, thrashing and all devices
// but the first are. Hot code indexes with p&1, and with word&(maskWords-1), only to spare the bounds check.
type block struct {
	// The first line is all that a sparse fault needs.
	chunk   chunk        // Of the first device.
	owner   *Region      // It is charged for what happens to the block.
	compact compactMasks `state:"scratch"`
	form    blockForm    `state:"scratch"`

	hostBacked bool // It has had host pages, which the driver keeps until the free.

	// The last migration that a fault caused, if moved is set.
	moved   bool
	movedTo int8 // A processor.
	movedAt time.Duration

	pages [2]pageState // Of the host and the first device.

	allocated *mask      // The pages that belong to some allocation.
	advice    *advice    // Nil unless any was given.
	thrashing *thrashing // Nil unless it has moved back and forth quickly.

	others []*deviceState // From the second device on. Each is nil, or missing, until it is needed.

	key       int64  // It orders blocks by address.
	users     int32  `state:"derived"` // The regions that begin or end in it; 0 for an inner block.
	memoVisit uint32 `state:"scratch"` // The last denseMemo.visit that took it in.
}

// pageState is what one processor has of a block's pages.
//
// A page that is mapped where it is not resident is accessed over a link. A page is resident on several
// processors only under read-mostly advice. Whatever clears a bit of mapped must call noteUnmapped.
type pageState struct {
	mapped   mask
	resident mask
}

// noPageState is that of a device which has never used a block. It is never written.
var noPageState pageState

// A chunk is the memory that backs a block on one device.
type chunk struct {
	bigPages       uint8 // Its size, or 0 for none. A chunk is on one of its device's lists if it has memory.
	isUnused       bool  `state:"derived"` // That is the list of chunks without pages.
	remoteAccesses int32 // The device's access counter, which stops at the threshold.

	block *block `state:"derived"` // It is set once the chunk has had memory.
	prev  *chunk `state:"derived"`
	next  *chunk
}

func (c *chunk) bytes() int64 { return int64(c.bigPages) * bigPage }

// isUsed reports whether the chunk is on its device's list of those that have pages.
func (c *chunk) isUsed() bool { return c.bigPages > 0 && !c.isUnused }

// deviceState is a block's state on a device other than the first.
type deviceState struct {
	pages pageState
	chunk chunk
}

// processors returns how many processors may have some state in the block, to range over.
func (b *block) processors() processor { return processor(len(b.pages) + len(b.others)) }

// on returns a processor's pages, to read.
func (b *block) on(p processor) *pageState {
	if p <= firstDevice {
		return &b.pages[p&1]
	}
	if int(p-2) < len(b.others) && b.others[p-2] != nil {
		return &b.others[p-2].pages
	}
	return &noPageState
}

// edit returns a processor's pages, to change.
func (b *block) edit(p processor) *pageState {
	if p <= firstDevice {
		return &b.pages[p&1]
	}
	return &b.other(p).pages
}

// chunkOn returns the block's chunk on a device, to read or change.
func (b *block) chunkOn(device processor) *chunk {
	if device == firstDevice {
		return &b.chunk
	}
	return &b.other(device).chunk
}

// other returns the state of a device other than the first, which it makes on first use.
func (b *block) other(device processor) *deviceState {
	for b.processors() <= device {
		b.others = append(b.others, nil)
	}
	if b.others[device-2] == nil {
		b.others[device-2] = new(deviceState)
	}
	return b.others[device-2]
}

// chunks yields the block's chunk on each device that has ever used it. Some may have no bytes.
func (b *block) chunks(yield func(processor, *chunk) bool) {
	if !yield(firstDevice, &b.chunk) {
		return
	}
	for i, state := range b.others {
		if state != nil && !yield(processor(i+2), &state.chunk) {
			return
		}
	}
}

// onDevicesBut returns the pages that are resident on any device other than one. That may be nowhere.
func (b *block) onDevicesBut(except processor) mask {
	var pages mask
	for device := firstDevice; device < b.processors(); device++ {
		if device != except {
			pages.include(&b.on(device).resident)
		}
	}
	return pages
}

// populated returns the pages that are resident anywhere.
func (b *block) populated() mask {
	pages := b.pages[host].resident
	for device := firstDevice; device < b.processors(); device++ {
		pages.include(&b.on(device).resident)
	}
	return pages
}

// deviceWith returns the first device, other than one, on which a page is resident; or else the host.
func (b *block) deviceWith(page int, except processor) processor {
	for device := firstDevice; device < b.processors(); device++ {
		if device != except && b.on(device).resident.has(page) {
			return device
		}
	}
	return host
}

// servedByPagesAlone reports whether nothing but its page masks decides how a block's faults are served
// under some rules. The fast paths take only such blocks, so a new mechanism with state must be ruled out here.
func (b *block) servedByPagesAlone(rules *pagingRules) bool {
	return b.advice == nil && b.thrashing == nil && rules.allowsFastPaths && !b.owner.isAlwaysMapped
}

// remote returns the pages that a processor reaches over a link.
func (b *block) remote(by processor) mask { return b.on(by).mapped.without(b.on(by).resident) }

// mapPages puts pages into a processor's page table.
func (b *block) mapPages(by processor, pages mask) {
	if !pages.empty() {
		state := b.edit(by)
		state.mapped = state.mapped.or(pages)
	}
}

// unmap takes pages out of a processor's page table.
func (b *block) unmap(by processor, pages mask) {
	state := b.on(by)
	for word, some := range &pages {
		b.unmapWord(by, state, word, some)
	}
}

// unmapRemote removes a processor's mappings of those of some pages that are not resident there.
func (b *block) unmapRemote(by processor, pages mask) { b.unmap(by, b.remote(by).and(pages)) }

// unmapAllRemote is unmapRemote for every processor but one. That may be nowhere.
func (b *block) unmapAllRemote(pages mask, except processor) {
	for by := range b.processors() {
		if by != except {
			b.unmapRemote(by, pages)
		}
	}
}

// unmapWord is unmap for one word of the mask, given that processor's state.
func (b *block) unmapWord(by processor, state *pageState, word int, pages uint64) {
	mapped := &state.mapped[word&(maskWords-1)]
	if *mapped&pages != 0 {
		*mapped &^= pages
		b.noteUnmapped(by)
	}
}

// noteUnmapped drops the region's note of the blocks that a processor has fully mapped.
func (b *block) noteUnmapped(by processor) { b.owner.fullyMapped[sideOf(by)] = blockRange{} }
