package executor

import (
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// wholePages rounds a span out to the host's pages.
func (x *Executor) wholePages(s spans.Span) spans.Span {
	page := x.machine.Host.PageSize
	return spans.Span{Start: s.Start &^ (page - 1), End: (s.End + page - 1) &^ (page - 1)} // It is a power of two.
}

// touch notes that a range has physical pages. It returns how many bytes the operating system had to
// provide for that. Pages that a GPU driver provides do not count, since the driver charges for them.
func (x *Executor) touch(r op.Range) (freshBytes int64) {
	a := x.allocationOf(r)
	memory := a.request.Memory
	if memory == traces.Device {
		return 0
	}
	if memory == traces.Managed && a.region != nil && a.region.SeesFirstTouch() {
		return 0 // The driver knows which of its own pages exist.
	}
	pages := x.wholePages(r.Span)
	if a.touched.Covers(pages) {
		return 0
	}
	freshBytes = pages.Len() - a.touched.LenWithin(pages)
	x.meter.SpendOnList(len(a.touched))
	a.touched.Add(pages)
	return freshBytes
}

// isPaged reports whether a device reaches a range through the driver's paging. That holds for managed
// memory, and under HMM or ATS for pageable memory that is not pinned.
func (x *Executor) isPaged(r op.Range, device int) bool {
	a := x.allocationOf(r)
	d := x.devices[device]
	if !d.isPaged {
		return false
	}
	if a.request.Memory == traces.Managed {
		return true
	}
	return op.IsPageable(a.request.Memory) && d.machine.ReachesPageable() && !a.pinned.Covers(r.Span)
}

// regionOf returns the region of an allocation that a device pages. System memory gets one on first use.
func (x *Executor) regionOf(r op.Range, device int) (*migration.Region, error) {
	a := x.allocationOf(r)
	if a.region != nil {
		return a.region, nil
	}
	region, _, err := x.driver.Allocate(a.request, device, a.account, true)
	if err != nil {
		return nil, err
	}
	a.region = region
	// The driver must learn of the pages that came to exist without it.
	for _, pages := range a.touched {
		x.driver.Populate(region, pages.Intersect(spans.Of(0, a.request.Bytes)))
	}
	return region, nil
}

// addRefaults adds to the cost of a kernel that has just evicted blocks what its threads lose by faulting on them
// again. It widens the range to both sides of that cliff.
func (x *Executor) addRefaults(cost *migration.Cost) error {
	refaults, err := x.driver.Refault()
	if err != nil {
		return err
	}
	cost.Add(&refaults.Cost)
	likely := refaults.Cost.Parts.Total()
	x.totals.Inputs.Slack += refaults.Max - likely
	x.totals.Inputs.Excess += likely - refaults.Min
	if refaults.Max > 0 {
		x.totals.BlockedEviction = true
	}
	return nil
}

// sparseStoresInFlight is how many stores, each to a page of its own, may be all that share one round trip to the
// host. It is one warp's, and is assumed.
const sparseStoresInFlight = 32

// sparseStoreSlack returns how much longer the kernel in hand may take for its stores to managed pages on the host.
// Over PCIe, stores that each go to another page have been measured many times slower than such loads. Nothing in the
// driver explains that, so it only widens the range.
func (x *Executor) sparseStoreSlack(m *machine.Machine) time.Duration {
	if m.Link.Coherent {
		return 0
	}
	var stores float64
	for i := range x.remoteWork.Uses {
		u := &x.remoteWork.Uses[i]
		isSparse := u.Scattered() || u.Stride-u.Element >= m.Host.PageSize/2
		if isSparse && u.Mode.Writes() && u.Holder == dma.Host && u.Allocation.Memory == traces.Managed {
			stores += u.Share * float64(u.Touches) * float64(u.Passes)
		}
	}
	return dma.Nanoseconds(stores * float64(m.Link.AccessLatency) / sparseStoresInFlight)
}

// Prefetch implements op.Executor. A prefetch of memory that is not paged costs only its call.
func (x *Executor) Prefetch(r op.Range, to traces.Processor, stream op.Stream) error {
	j := x.clock.submit(stream, result.Copy)
	destination := dma.Device(stream.Device)
	isPaged := x.isPaged(r, stream.Device)
	if to == traces.ToHost {
		destination = dma.Host
		isPaged = isPaged || x.allocationOf(r).region != nil // Another device may hold the pages.
	}
	var cost migration.Cost
	if isPaged {
		region, err := x.regionOf(r, stream.Device)
		if err != nil {
			return err
		}
		cost, err = x.driver.Prefetch(j.start, region, r.Span, destination)
		if err != nil {
			return err
		}
		x.totals.Inputs.Copied += cost.Parts[result.Copy]
		if to == traces.ToDevice && x.isAmongAPUs(stream.Device) {
			x.placeFreshPages(r, stream.Device)
		}
		x.touch(r)
	}
	j.parts = cost.Parts
	x.clock.schedule(j, stream, x.occupyLinks(j.start, cost.Traffic))
	return nil
}

// Advise implements op.Executor.
func (x *Executor) Advise(r op.Range, advice traces.Advice, unset bool, device int) error {
	// Coarse grain changes how the device caches memory that it reaches in place, paged or not.
	if advice == traces.CoarseGrain {
		a := x.allocationOf(r)
		if unset {
			a.coarseGrained.Remove(r.Span)
		} else {
			a.coarseGrained.Add(r.Span)
		}
	}
	if !x.isPaged(r, device) {
		return nil
	}
	region, err := x.regionOf(r, device)
	if err != nil {
		return err
	}
	cost := x.driver.Advise(x.clock.now, region, r.Span, advice, device, unset)
	x.clock.spendAll(&cost.Parts)
	return nil
}
