package migration

import (
	"math/bits"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// nextFault finds the first position of a walk, from one position up to another, that would fault as
// things are, and its page. It returns noFault if there is none.
func (d *Driver) nextFault(w *walk, from, to int64) (position, page int64) {
	to = min(to, from+w.pass, w.total) // A second pass can find nothing new.
	if w.stages != nil {
		return d.nextStagedFault(w, from, to)
	}

	// With more touches than pages, it is cheaper to ask first whether any page would fault.
	moreTouchesThanPages := w.hasGaps && (to-from)/w.touch > w.access.Len()>>d.pageShift
	if moreTouchesThanPages && d.neverFaults(w) {
		return noFault, 0
	}
	return d.nextFaultBySegment(w, from, to)
}

func (d *Driver) nextFaultBySegment(w *walk, from, to int64) (position, page int64) {
	for from < to && d.meter.Err() == nil {
		address, length := w.segment(from)
		length = min(length, to-from)
		first, end := d.pagesOf(spans.Of(address, length))
		page = d.firstFaultingPage(w, first, end)
		if page < end {
			return from + max(0, page<<d.pageShift-address), page
		}
		d.meter.Spend(1)
		from += length
	}
	return noFault, 0
}

// neverFaults reports whether every page that a walk can touch is mapped for it.
func (d *Driver) neverFaults(w *walk) bool {
	if w.stages != nil {
		return d.allMapped(w, w.stages.reach)
	}
	first, end := d.pagesInReach(w)
	if d.firstFaultingPage(w, first, end) < end {
		return false
	}
	d.noteFullyMapped(w, first, end)
	return true
}

// pagesInReach returns the pages that a walk can touch at all.
func (d *Driver) pagesInReach(w *walk) (first, end int64) {
	bytes := w.access.Len()
	switch {
	case w.access.Pattern == traces.Random:
		bytes -= bytes % w.access.Element
	case !w.hasGaps:
		bytes = w.pass
	}
	return d.pagesOf(spans.Of(w.base, bytes))
}

// firstFaultingPage returns the first of the pages first to end on which a walk would fault, or end.
func (d *Driver) firstFaultingPage(w *walk, first, end int64) int64 {
	shift := d.blockShift & 63
	skipped := w.faultFreeBlocks()
	for page := first; page < end; {
		blockIndex := page >> shift
		if skipped.contains(blockIndex) {
			page = skipped.end << shift
			continue
		}
		d.meter.Spend(1)
		base := blockIndex << shift
		stop := min(end-base, 1<<shift)
		if index := d.firstFaultIn(w.region.blocks[blockIndex], w, page-base, stop); index < stop {
			return base + index
		}
		page = base + 1<<shift
	}
	return end
}

// firstFaultIn returns the first of a block's pages, from one on, where a walk would fault. If there is none before
// stop, it returns that or a later one. The block may be nil, for one that has never been touched.
func (d *Driver) firstFaultIn(b *block, w *walk, from, stop int64) int64 {
	switch {
	case b == nil:
		return from
	case b.form == compactForm:
		big := from >> d.bigShift
		big += int64(bits.TrailingZeros64(^uint64(b.compact.onDevice) >> big))
		return max(from, big<<d.bigShift)
	}
	usable := &b.on(w.by).mapped
	if w.write && b.advice != nil {
		usable = new(usable.without(b.advice.readOnly))
	}
	if usable.full() {
		return stop
	}
	for index := from; index < stop; index = index&^63 + 64 {
		if faults := ^usable[index>>6&(maskWords-1)] >> (index & 63); faults != 0 {
			return index + int64(bits.TrailingZeros64(faults))
		}
	}
	return stop
}

// faulting returns one word of the mask of a block's pages on which a walk would fault. The block may be nil.
func (d *Driver) faulting(b *block, w *walk, word int) uint64 {
	if b == nil {
		return ^uint64(0)
	}
	d.expand(b)
	unmapped := ^b.on(w.by).mapped[word]
	if w.write && b.advice != nil {
		return unmapped | b.advice.readOnly[word]
	}
	return unmapped
}
