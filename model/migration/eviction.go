package migration

import (
	"math/bits"

	"github.com/usmsim/usmsim/model/result"
)

// takeDeviceMemory evicts until some bytes fit, and takes them. The victims are first the blocks that
// have no page left on the device, and then the least recently migrated (pick_root_chunk_to_evict).
func (d *Driver) takeDeviceMemory(g *gpu, bytes int64) {
	for g.bytes+bytes > g.machine.Device.Memory {
		if unused := g.unused.first(); unused != nil {
			g.freeChunk(unused)
			continue
		}
		if g.used.first() == nil {
			break // A slab that must fit is committed by its bytes, and may round up past the end.
		}
		d.evictRange(g, g.used.first())
	}
	g.bytes += bytes
	d.counters.PeakDeviceBytes = max(d.counters.PeakDeviceBytes, g.takenBytes())
}

// evictRange evicts a block. KFD evicts the whole range around it (svm_range_evict_svm_bo_worker).
func (d *Driver) evictRange(g *gpu, victim *block) {
	if g.rulesFor(victim.owner).blocksEvictedTogether <= 1 {
		d.evict(g, victim)
		return
	}
	for _, b := range g.rangeAround(victim) {
		if b != nil && b.chunkOn(g.id).isUsed() {
			d.evict(g, b)
		}
	}
}

// rangeAround returns the blocks of the range of KFD's that a block lies in. Some may be nil.
func (g *gpu) rangeAround(b *block) []*block {
	r := b.owner
	length := g.rulesFor(r).blocksEvictedTogether
	first := (b.key - r.key) / length * length
	return r.blocks[first:min(first+length, int64(len(r.blocks)))]
}

// evict copies a block's pages on a device to the host, written or not, and frees its chunk. They never go
// to a peer. Only pages of which the host has a read-mostly copy are dropped for free, and all other
// devices lose their copies too (uvm_va_block_evict_chunks).
func (d *Driver) evict(g *gpu, b *block) {
	d.expand(b)
	r := b.owner
	hasAccessCounters := g.rulesFor(r).hasAccessCounters
	var copied mask
	if hasAccessCounters {
		copied = b.on(g.id).resident.without(b.pages[host].resident)
	}
	c := d.movePagesToHost(g, b)
	d.restoreMappings(b)
	if hasAccessCounters {
		// The GPU reads the pages over the link instead of faulting, and the counters bring back what turns
		// out to be hot (block_add_eviction_mappings).
		b.mapPages(g.id, copied)
		d.noteRemote(b, g.id)
	}
	d.charge(r, result.Eviction, g.prices.eviction)
	d.transfer(r, result.Eviction, c, host, 0)
	g.freeChunk(b)
}

// movePagesToHost is the half of an eviction that takes no time. It returns what must be copied.
func (d *Driver) movePagesToHost(g *gpu, b *block) pageCopy {
	onDevice := b.edit(g.id)
	onHost := &b.pages[host]
	if len(d.gpus) > 1 {
		d.leaveOnlyOn(b, g.id, onDevice.resident)
	}
	c := pageCopy{from: g.id}
	var unmappedOnHost uint64
	var goesOn uint64 // A bit for each word whose first page would go on with a transfer of the word before.
	for words := onDevice.resident.nonEmptyWords(); words != 0; words &= words - 1 {
		word := bits.TrailingZeros64(words) & (maskWords - 1)
		leaving := onDevice.resident[word]
		crossing := leaving &^ onHost.resident[word]
		onDevice.resident[word] = 0
		onDevice.mapped[word] &^= leaving
		onHost.resident[word] |= crossing
		unmappedOnHost |= onHost.mapped[word] & crossing
		onHost.mapped[word] &^= crossing

		c.transfers += bits.OnesCount64(runStarts(crossing, goesOn>>word<<63))
		c.pages += bits.OnesCount64(crossing)
		goesOn = crossing >> 63 << (word + 1)
	}
	if unmappedOnHost != 0 {
		b.noteUnmapped(host)
	}
	b.noteUnmapped(g.id)
	b.hostBacked = true

	r := b.owner
	bytes := int64(c.pages) << (d.pageShift & 63)
	d.addHostBytes(r, bytes)
	d.counters.EvictedBytes += bytes
	r.Account.EvictedBytes += bytes
	return c
}

// leaveOnlyOn takes from all devices but one their copies and mappings of some pages which that one has.
func (d *Driver) leaveOnlyOn(b *block, keeper processor, pages mask) {
	b.unmapAllRemote(pages, nowhere)
	for device := firstDevice; device < b.processors(); device++ {
		if device != keeper {
			d.dropCopies(b, device, b.on(device).resident.and(pages))
		}
	}
}
