package migration

import "math/bits"

// maskWords holds the 512 pages of a block with 4 KiB pages. Larger pages use only the first bits.
const maskWords = 8

// A mask is a set of the pages of one block, like UVM's uvm_page_mask_t.
type mask [maskWords]uint64

// noPages is the empty mask. It is never written.
var noPages mask

// pageRange returns the mask of pages first to end.
func pageRange(first, end int) mask {
	var m mask
	for word := range m {
		m[word] = rangeWord(word, first, end)
	}
	return m
}

// rangeWord returns one word of the mask of pages first to end.
func rangeWord(word, first, end int) uint64 {
	low := max(first-word*64, 0)
	high := min(end-word*64, 64)
	if low >= high {
		return 0
	}
	return ^uint64(0) >> (64 - (high - low)) << low
}

func (m *mask) has(page int) bool { return m[page/64]>>(page%64)&1 != 0 }

func (m *mask) add(page int) { m[page/64] |= 1 << (page % 64) }

func (m *mask) empty() bool { return m[0]|m[1]|m[2]|m[3]|m[4]|m[5]|m[6]|m[7] == 0 }

func (m *mask) full() bool { return m[0]&m[1]&m[2]&m[3]&m[4]&m[5]&m[6]&m[7] == ^uint64(0) }

func (m mask) and(other mask) mask {
	m.keep(&other)
	return m
}

func (m mask) or(other mask) mask {
	m.include(&other)
	return m
}

func (m mask) without(other mask) mask {
	m.exclude(&other)
	return m
}

// keep, include and exclude are and, or and without in place, which spares three copies of a mask. They are
// spelled out because Go unrolls no loop.
func (m *mask) keep(other *mask) {
	m[0] &= other[0]
	m[1] &= other[1]
	m[2] &= other[2]
	m[3] &= other[3]
	m[4] &= other[4]
	m[5] &= other[5]
	m[6] &= other[6]
	m[7] &= other[7]
}

func (m *mask) include(other *mask) {
	m[0] |= other[0]
	m[1] |= other[1]
	m[2] |= other[2]
	m[3] |= other[3]
	m[4] |= other[4]
	m[5] |= other[5]
	m[6] |= other[6]
	m[7] |= other[7]
}

func (m *mask) exclude(other *mask) {
	m[0] &^= other[0]
	m[1] &^= other[1]
	m[2] &^= other[2]
	m[3] &^= other[3]
	m[4] &^= other[4]
	m[5] &^= other[5]
	m[6] &^= other[6]
	m[7] &^= other[7]
}

// countOutside returns how many of the pages are not in another mask.
func (m *mask) countOutside(other *mask) int {
	outside := *m
	outside.exclude(other)
	return int(outside.count())
}

func (m mask) count() int64 {
	if m.empty() {
		return 0
	}
	if m.full() {
		return 64 * maskWords
	}
	var pages int
	for _, word := range &m {
		pages += bits.OnesCount64(word)
	}
	return int64(pages)
}

// nonEmptyWords returns a bit for each word of the mask that has a page. Looping over these bits is
// faster than testing each word, which the simulator's CPU mispredicts when the pages are random.
func (m *mask) nonEmptyWords() uint64 {
	return nonZero(m[0]) | nonZero(m[1])<<1 | nonZero(m[2])<<2 | nonZero(m[3])<<3 |
		nonZero(m[4])<<4 | nonZero(m[5])<<5 | nonZero(m[6])<<6 | nonZero(m[7])<<7
}

// nonZero returns 0 for 0, and otherwise 1.
func nonZero(word uint64) uint64 { return (word | -word) >> 63 }

// pages yields the members in ascending order.
func (m mask) pages(yield func(int) bool) {
	for word, left := range m {
		for ; left != 0; left &= left - 1 {
			if !yield(word*64 + bits.TrailingZeros64(left)) {
				return
			}
		}
	}
}

// runStarts returns the pages of a word that begin a run of adjacent pages, given the word before it.
func runStarts(word, before uint64) uint64 { return word &^ (word<<1 | before>>63) }
