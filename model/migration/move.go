package migration

import (
	"math/bits"
	"time"

	"github.com/usmsim/usmsim/model/result"
)

// A request names the pages of a block that are to move. A profiler shows the demanded and the
// prefetched pages as separate transfers, so they are kept apart.
type request struct {
	by processor // It gets the pages mapped.
	to processor // They become resident there.

	demanded   *mask // The pages that faulted, or that the program asked for.
	prefetched *mask // The pages that the prefetcher adds.
	duplicated *mask // The pages of which other processors keep their copies.
}

// exactly returns a request that moves some pages, and no others, to a processor and maps them there.
func exactly(pages *mask, to processor) request {
	return request{by: to, to: to, demanded: pages, prefetched: &noPages, duplicated: &noPages}
}

// A movement counts what one request did to a block's pages. It is all that the price depends on.
type movement struct {
	by processor
	to processor

	arrived     int        // Pages that became resident at the destination.
	copied      int        // Those of them that crossed a link. The others were touched for the first time.
	copies      []pageCopy // The same, by source. The next movement overwrites them.
	hostGrowth  int        // Pages that the host's memory gained or, if negative, lost.
	cpuMapped   int
	cpuUnmapped int

	leftDevice bool      // Some page stopped being resident on a device.
	emptied    deviceSet // The devices that it left with no page of the block.
}

// beginService charges what the driver spends on each block that it serves for a GPU.
func (d *Driver) beginService(b *block, by processor) {
	if by != host {
		d.charge(b.owner, d.part, d.gpu.prices.block)
	}
}

// migrate carries out a request and charges for it. It returns the pages that crossed a link.
func (d *Driver) migrate(b *block, req request) mask {
	d.leaveOtherDevices(b, req.demanded, req.to)
	var copied mask
	m := d.updateResidency(b, &req, &copied)
	d.chargeMigration(b, &m)
	return copied
}

// leaveOtherDevices readies pages for a move to some processor. A driver that cannot copy between devices
// first migrates them to the host, even where there is a peer link (svm_migrate_vram_to_vram).
func (d *Driver) leaveOtherDevices(b *block, pages *mask, to processor) {
	if to != host && len(d.gpus) > 1 && !d.gpu.rulesFor(b.owner).copiesBetweenDevices {
		d.returnToHost(b, b.onDevicesBut(to).and(*pages))
	}
}

// returnToHost migrates pages that are on devices to the host, although the CPU has not asked for them.
func (d *Driver) returnToHost(b *block, pages mask) {
	if pages.empty() {
		return
	}
	d.charge(b.owner, d.part, d.gpu.prices.block)
	d.migrate(b, exactly(&pages, host))
	d.restoreMappings(b)
}

// updateResidency is the half of a migration that changes the block's masks. It adds the pages that cross
// a link to copied. As uvm_va_block_service_locked does, it unmaps the pages where they leave, makes them
// resident at the destination, and maps them.
func (d *Driver) updateResidency(b *block, req *request, copied *mask) movement {
	m := movement{by: req.by, to: req.to, copies: d.copies[:0]}
	pages := *req.demanded
	pages.include(req.prefetched)
	var left mask
	for _, from := range d.sourcesOf(req.to) {
		if !b.on(from).resident.empty() {
			d.takeFrom(b, &m, req, from, copied, &left)
		}
	}
	d.copies = m.copies
	if len(d.gpus) > 1 && !left.empty() {
		b.unmapAllRemote(left, req.to) // A third processor may have mapped the copy that has gone.
	}

	destination := b.edit(req.to)
	user := b.edit(req.by)
	m.arrived = m.copied + pages.countOutside(&destination.resident)
	destination.resident.include(&pages)
	if req.by == host {
		m.cpuMapped = pages.countOutside(&user.mapped)
	}
	user.mapped.include(&pages)
	if req.to == host {
		m.hostGrowth = m.arrived
	}
	return m
}

// takeFrom is the part of updateResidency for one source. It copies the pages that the destination still
// lacks, and adds those that the source gives up to left.
//
// One transfer is a run of adjacent pages with one cause, demand or prefetch. Pages that are already at
// the destination are not copied, and so break a run (block_copy_resident_pages_between).
func (d *Driver) takeFrom(b *block, m *movement, req *request, from processor, copied, left *mask) {
	source := b.edit(from)
	destination := b.edit(req.to)
	c := pageCopy{from: from}
	var demandedBefore, prefetchedBefore, anyLeft uint64
	var staged mask
	for word := range maskWords {
		held := (req.demanded[word] | req.prefetched[word]) & source.resident[word]
		if held == 0 {
			demandedBefore = 0
			prefetchedBefore = 0
			continue
		}
		crossing := held &^ destination.resident[word]
		destination.resident[word] |= crossing
		copied[word] |= crossing
		staged[word] = crossing & req.duplicated[word]
		demanded := crossing & req.demanded[word]
		prefetched := crossing &^ demanded
		c.pages += bits.OnesCount64(crossing)
		c.transfers += bits.OnesCount64(runStarts(demanded, demandedBefore) | runStarts(prefetched, prefetchedBefore))
		demandedBefore = demanded
		prefetchedBefore = prefetched

		leaving := held &^ req.duplicated[word]
		left[word] |= leaving
		anyLeft |= leaving
		b.dropWord(m, from, source, word, leaving)
	}
	if c.pages > 0 {
		m.copied += c.pages
		m.copies = append(m.copies, c)
	}
	if from != host && anyLeft != 0 {
		m.leftDevice = true
		if source.resident.empty() {
			m.emptied.add(from)
		}
	}
	if d.isStaged(from, req.to) {
		// A duplicate leaves one more on the host (uvm_va_block_make_resident_read_duplicate).
		m.hostGrowth += int(staged.count())
		b.pages[host].resident = b.pages[host].resident.or(staged)
	}
}

// dropWord takes some resident pages of one word of the masks from a processor, given its state.
func (b *block) dropWord(m *movement, from processor, source *pageState, word int, pages uint64) {
	word &= maskWords - 1
	if from == host {
		m.hostGrowth -= bits.OnesCount64(pages)
		m.cpuUnmapped += bits.OnesCount64(source.mapped[word] & pages)
	}
	source.resident[word] &^= pages
	b.unmapWord(from, source, word, pages)
}

// chargeMigration is the other half of a migration. It takes the memory that a movement needs, which
// may evict other blocks, and charges the time.
func (d *Driver) chargeMigration(b *block, m *movement) {
	r := b.owner
	if m.to == host {
		d.chargeArrivalOnHost(b, m)
	} else {
		d.chargeArrivalOnDevice(b, m)
	}
	d.addHostBytes(r, int64(m.hostGrowth)<<(d.pageShift&63))
	if m.leftDevice {
		r.wholeOn = nowhere
		for device := range m.emptied.all {
			d.gpuOf(device).markChunkUnused(b)
		}
	}
	for _, c := range m.copies {
		var ready time.Duration
		if d.isStaged(c.from, m.to) { // As in block_copy_resident_pages.
			ready = d.transfer(r, d.part, c, host, 0)
			c.from = host
			b.hostBacked = true
		}
		d.transfer(r, d.part, c, m.to, ready)
	}
	if m.by == host {
		if d.part == result.Fault {
			d.waitForCopies() // A faulting thread maps the pages once they have arrived.
		}
		d.charge(r, d.part, time.Duration(m.cpuMapped)*d.perHostThread(d.gpu.prices.cpuPage))
	}
}

func (d *Driver) chargeArrivalOnDevice(b *block, m *movement) {
	g := d.gpuOf(m.to)
	cost := d.allocChunk(g, b)
	cost += time.Duration(m.arrived-m.copied) * g.rulesFor(b.owner).freshDevicePageTime
	if m.cpuUnmapped > 0 {
		cost += d.gpu.prices.unmap + time.Duration(m.cpuUnmapped)*d.gpu.prices.unmapPage
	}
	d.charge(b.owner, d.part, cost)
}

func (d *Driver) chargeArrivalOnHost(b *block, m *movement) {
	b.hostBacked = true
	// Providing fresh pages counts as part of a fault, but not as part of a copy.
	part := d.part
	if part == result.Copy {
		part = result.Allocation
	}
	d.charge(b.owner, part, d.firstTouchTime(m.arrived-m.copied))
}

// firstTouchTime returns how long the host takes to allocate and zero some pages.
func (d *Driver) firstTouchTime(pages int) time.Duration {
	return time.Duration(int64(pages) * (d.gpu.prices.firstTouchPagePicos / d.hostThreads) / 1000)
}

// perHostThread returns a cost of CPU faults, of which several are served side by side. They still share the link.
func (d *Driver) perHostThread(cost time.Duration) time.Duration {
	return cost / time.Duration(d.hostThreads)
}
