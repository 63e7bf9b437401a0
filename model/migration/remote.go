package migration

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/op"
)

// reaches reports whether a processor has a way to another's pages of a region (accessible_from in
// uvm_va_space.c). A GPU reaches the host and its peers. The CPU reaches a GPU only over a coherent link.
func (d *Driver) reaches(r *Region, by, holder processor) bool {
	switch {
	case holder == by || holder == host:
		return true
	case by == host:
		return d.rulesOf(r, holder).hostMapsDevice
	}
	return d.gpuOf(by).isPeerOf(holder)
}

// canMap is like reaches, but rules out another device that has no room for managed pages at all.
func (d *Driver) canMap(r *Region, by, holder processor) bool {
	return holder == by || holder == host || d.reaches(r, by, holder) && d.gpuOf(holder).hasRoom()
}

// devicesWithPages returns the devices on which any page of a block is resident.
func (b *block) devicesWithPages() deviceSet {
	var holders deviceSet
	for device := firstDevice; device < b.processors(); device++ {
		if !b.on(device).resident.empty() {
			holders.add(device)
		}
	}
	return holders
}

// mappablePages returns the pages of a block that a processor can map on the others, given devicesWithPages.
func (d *Driver) mappablePages(b *block, by processor, holders deviceSet) mask {
	var pages mask
	if by != host {
		pages = b.pages[host].resident
	}
	for holder := range holders.all {
		if holder != by && d.canMap(b.owner, by, holder) {
			pages = pages.or(b.on(holder).resident)
		}
	}
	return pages
}

// noteRemote must follow every new remote mapping. It makes that processor's accesses look for such pages.
func (d *Driver) noteRemote(b *block, by processor) {
	b.owner.mayBeRemote[sideOf(by)] = true
	if b.users > 0 {
		d.space.endsMayBeRemote[sideOf(by)] = true
	}
}

// mayHaveRemote reports whether a processor may reach any of a region over a link. The blocks at its ends
// are asked directly, since other regions may own them.
func (d *Driver) mayHaveRemote(r *Region, by processor) bool {
	return r.mayBeRemote[sideOf(by)] || d.space.endsMayBeRemote[sideOf(by)] && r.endsAreRemote(by)
}

func (r *Region) endsAreRemote(by processor) bool {
	first := r.blocks[0].remote(by)
	last := r.blocks[len(r.blocks)-1].remote(by)
	return !first.empty() || !last.empty()
}

// mayLieOn reports whether a processor may have any page of a region.
func (r *Region) mayLieOn(p processor) bool {
	if p == host || r.hadChunkOn.has(p) {
		return true
	}
	return !r.blocks[0].on(p).resident.empty() || !r.blocks[len(r.blocks)-1].on(p).resident.empty()
}

// advance makes a walk's touches up to a position, and counts the remote ones.
func (d *Driver) advance(w *walk, to int64) {
	if to <= w.done {
		return
	}
	if d.mayHaveRemote(w.region, w.by) {
		for _, holder := range d.sourcesOf(w.by) {
			if w.region.mayLieOn(holder) {
				w.remote[holder] += d.countRemote(w, holder, w.done, to)
			}
		}
	}
	w.done = to
}

// countRemote counts the positions of a walk, from one up to another, whose pages it reaches on a holder.
//
// It need not expand a compact block, whose masks of pages show no remote mapping, just as the block has none.
func (d *Driver) countRemote(w *walk, holder processor, from, to int64) int64 {
	if w.stages != nil {
		return d.countStagedRemote(w, holder, from, to)
	}
	isShort := to-from < w.pass
	if w.hasGaps {
		isShort = (to-from)/w.touch < w.access.Len()/op.Block
	}
	if isShort {
		return d.countRemoteBySegment(w, holder, from, to)
	}

	// On a long stretch it pays to see first whether all pages are alike.
	first, end := d.pagesInReach(w)
	reach := spans.Of(first<<d.pageShift, (end-first)<<d.pageShift)
	switch d.remoteBytes(w, holder, reach) {
	case 0:
		return 0
	case reach.Len():
		return to - from
	}
	var remote int64
	passes := (to - from) / w.pass
	if passes > 0 {
		remote = passes * d.countRemoteBySegment(w, holder, 0, w.pass)
	}
	return remote + d.countRemoteBySegment(w, holder, from+passes*w.pass, to)
}

func (d *Driver) countRemoteBySegment(w *walk, holder processor, from, to int64) int64 {
	var remote int64
	for from < to && d.meter.Err() == nil {
		address, length := w.segment(from)
		length = min(length, to-from)
		remote += d.remoteBytes(w, holder, spans.Of(address, length))
		from += length
	}
	return remote
}

// remoteBytes counts the bytes at some addresses whose pages a walk reaches on a holder.
func (d *Driver) remoteBytes(w *walk, holder processor, addresses spans.Span) int64 {
	d.meter.Spend(1)
	first, end := d.pagesOf(addresses)
	if end-first == 1 {
		if d.isRemote(w, holder, first) {
			return addresses.Len()
		}
		return 0
	}
	var remote int64
	for blockIndex := first >> d.blockShift; blockIndex<<d.blockShift < end; blockIndex++ {
		if b := w.region.blocks[blockIndex]; b != nil {
			d.meter.Spend(2)
			remote += b.remoteOn(holder, w.by).and(d.maskOf(blockIndex, first, end)).count() << d.pageShift
		}
	}
	// The pages at the two ends count only in part.
	if d.isRemote(w, holder, first) {
		remote -= addresses.Start - first<<d.pageShift
	}
	if d.isRemote(w, holder, end-1) {
		remote -= end<<d.pageShift - addresses.End
	}
	return remote
}

// remoteOn returns the pages that a processor reaches on a holder. The only duplicates that can be mapped
// remotely are evicted ones, and they are mapped on the host.
func (b *block) remoteOn(holder, by processor) mask {
	var pages mask
	user := b.on(by)
	for word, held := range &b.on(holder).resident {
		pages[word] = held & user.mapped[word] &^ user.resident[word]
	}
	if holder != host {
		return pages.without(b.pages[host].resident)
	}
	return pages
}

// isRemote is remoteOn for one page of a walk.
func (d *Driver) isRemote(w *walk, holder processor, page int64) bool {
	b := w.region.blocks[page>>d.blockShift]
	index := int(page & (1<<d.blockShift - 1))
	if b == nil || !b.on(w.by).mapped.has(index) || b.on(w.by).resident.has(index) {
		return false
	}
	return b.on(holder).resident.has(index) && (holder == host || !b.pages[host].resident.has(index))
}
