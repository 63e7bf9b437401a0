package migration

import (
	"cmp"
	"slices"
)

// minRadixSort is the number of faults from which a radix sort is the faster.
const minRadixSort = 17

// sort puts the faults in order of their blocks' addresses.
//
// A long batch is a random one, and the simulator's CPU mispredicts half of all comparisons between
// random keys. So it gets a radix sort, on just those bytes in which its keys differ.
func (b *batch) sort() {
	if len(b.faults) < minRadixSort {
		slices.SortStableFunc(b.faults, func(x, y fault) int { return cmp.Compare(x.key, y.key) })
		return
	}
	var differing int64
	for i := range b.faults {
		differing |= b.faults[i].key ^ b.faults[0].key
	}
	b.spare = slices.Grow(b.spare[:0], len(b.faults))[:len(b.faults)]
	for shift := uint(0); differing>>shift != 0; shift += 8 {
		if uint8(differing>>shift) != 0 {
			sortByByte(b.spare, b.faults, shift)
			b.faults, b.spare = b.spare, b.faults
		}
	}
}

// sortByByte is a stable counting sort on the byte of each key that starts at some bit.
func sortByByte(sorted, faults []fault, shift uint) {
	shift &= 63
	var starts [256]uint32
	for i := range faults {
		starts[uint8(faults[i].key>>shift)]++
	}
	var total uint32
	for digit, count := range &starts {
		starts[digit] = total
		total += count
	}
	for i := range faults {
		start := &starts[uint8(faults[i].key>>shift)]
		sorted[*start] = faults[i]
		*start++
	}
}
