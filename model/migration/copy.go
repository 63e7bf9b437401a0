package migration

import (
	"time"

	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// What cudaMemcpy does to managed memory is decided in CUDA's closed user space, so the rules in this
// file are assumptions. The caller prices the copy itself, with package dma.

// FaultForCopy precedes a copy out of managed memory into a plain allocation of the device with some index.
//
// That device reads the source, and its faults are served as a kernel's are (uvm_gpu_non_replayable_faults.c). But
// where the host and other devices have all of the source, the call is taken to name its direction, as with
// cudaMemcpyHostToDevice, and reads it in place.
func (d *Driver) FaultForCopy(now time.Duration, r *Region, source op.Range, device int) (Cost, error) {
	g := d.gpus[device]
	if !g.rulesFor(r).copiesFault || r.prefersHost || !g.hasRoom() || d.liesElsewhere(r, source.Span, g.id) {
		return Cost{}, nil
	}
	access := op.NewAccess(&traces.Access{Mode: traces.Read}, source.Span)
	access.Range = source
	touches := []Touch{{Access: &access, Region: r}}
	return d.Run(&Task{By: g.id, Threads: g.machine.Device.Threads, Start: now, Touches: touches})
}

// liesElsewhere reports whether processors other than a device have every page of part of a region.
func (d *Driver) liesElsewhere(r *Region, part Span, device processor) bool {
	for b, pages := range d.blocksOf(r, part) {
		missing := pages.without(b.onDevicesBut(device)).without(b.pages[host].resident)
		if !missing.empty() {
			return false
		}
	}
	return true
}

// CopyFrom says where an explicit copy finds part of a region, which must not be empty. It sets the bytes
// that it reads on each processor, and nothing migrates. Of several copies of a page it reads that of the
// device with the given index, and else any device's before the host's.
func (d *Driver) CopyFrom(r *Region, part Span, device int, bytes []int64) {
	g := d.gpus[device]
	clear(bytes)
	for b, pages := range d.blocksOf(r, part) {
		bytes[g.id] += b.takeResident(g.id, &pages)
		b.countByHolder(&pages, bytes)
	}
	pagesToBytes(bytes, part.Len())
}

// takeResident removes from some pages those that a processor has, and returns how many they are.
func (b *block) takeResident(on processor, pages *mask) int64 {
	held := b.on(on).resident
	held.keep(pages)
	pages.exclude(&held)
	return held.count()
}

// countByHolder adds each of some pages to the count of the first device that has it, or else to the host's. It
// changes the mask.
func (b *block) countByHolder(pages *mask, counts []int64) {
	for device := firstDevice; device < b.processors() && !pages.empty(); device++ {
		counts[device] += b.takeResident(device, pages)
	}
	counts[host] += pages.count()
}

// pagesToBytes divides some bytes among the processors, in proportion to their counts of pages.
func pagesToBytes(counts []int64, bytes int64) {
	var pages int64
	for _, count := range counts {
		pages += count
	}
	// The host comes last, and so gets what rounding leaves only if it has a page.
	for p := len(counts) - 1; pages > 0; p-- {
		share := mulDiv(bytes, counts[p], pages)
		bytes -= share
		pages -= counts[p]
		counts[p] = share
	}
}

// CopyTo prepares part of a region, which must not be empty, for an explicit copy into it. It sets the
// bytes that land on each processor. Pages stay where they are. Untouched ones go to the region's home,
// whose engine writes them, unless they prefer the host or are system memory.
func (d *Driver) CopyTo(now time.Duration, r *Region, part Span, bytes []int64) (Cost, error) {
	d.begin(now, r.home, result.Copy)
	clear(bytes)
	for b, pages := range d.blocksOf(r, part) {
		if b.advice != nil {
			b.advice.readOnly = b.advice.readOnly.without(pages)
		}
		onDevices := pages
		if onHost := b.pagesWrittenOnHost(&pages); !onHost.empty() {
			d.populateForCopy(b, onHost.without(b.pages[host].resident))
			onDevices.exclude(&onHost)
		}
		if err := d.keepOneCopy(b, &onDevices); err != nil {
			return Cost{}, err
		}
		d.restoreMappings(b)
		b.countByHolder(&pages, bytes)
	}
	pagesToBytes(bytes, part.Len())
	return d.cost, d.host.checkPeak(r.Account.Name)
}

// populateForCopy provides untouched pages that a copy writes in host memory.
func (d *Driver) populateForCopy(b *block, untouched mask) {
	if untouched.empty() {
		return
	}
	d.populate(b, untouched)
	if b.owner.rules.seesFirstTouch {
		d.charge(b.owner, result.Allocation, d.firstTouchTime(int(untouched.count())))
	}
}

// keepOneCopy leaves each of some pages on exactly one device: an untouched page on the one in hand, and a
// read-mostly page on the first that has it.
func (d *Driver) keepOneCopy(b *block, pages *mask) error {
	untouched := *pages
	for p := range b.processors() {
		untouched.exclude(&b.on(p).resident)
	}
	for _, g := range d.gpus {
		var changing mask
		if g == d.gpu {
			changing = untouched
		}
		if held := &b.on(g.id).resident; !held.empty() {
			duplicated := b.onDevicesBut(g.id).or(b.pages[host].resident).and(*held)
			changing = changing.or(duplicated.and(*pages))
		}
		if changing.empty() {
			continue
		}
		if err := g.checkRoom(b.owner); err != nil {
			return err
		}
		d.beginService(b, g.id)
		d.migrate(b, exactly(&changing, g.id))
	}
	return nil
}

// pagesWrittenOnHost returns those of some pages that a copy writes in host memory.
func (b *block) pagesWrittenOnHost(pages *mask) mask {
	onHost := *pages
	if b.owner.rules.seesFirstTouch && !b.owner.staysOnHost {
		onHost = b.pages[host].resident
		if b.advice != nil {
			onHost.include(b.advice.preferred.of(host))
		}
		onHost.keep(pages)
	}
	for device := firstDevice; device < b.processors(); device++ {
		onHost.exclude(&b.on(device).resident)
	}
	return onHost
}
