package executor

import (
	"time"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// maxInlineCopy is the largest copy from pageable memory for which cudaMemcpyAsync returns at once,
// because the driver can stage all of it.
const maxInlineCopy = 64 * units.KiB

// An endpoint is the source or the target of a copy. Paged memory may lie partly on each processor.
type endpoint struct {
	allocation *allocation
	bytes      op.Range
	bytesOn    []int64 // By dma.Processor.
}

func (e *endpoint) set(a *allocation, bytes op.Range, room []int64) {
	e.allocation = a
	e.bytes = bytes
	e.bytesOn = room
}

func (e *endpoint) memory() traces.Memory { return e.allocation.request.Memory }

func (e *endpoint) isPinned() bool {
	return !op.IsPageable(e.memory()) || e.allocation.pinned.Covers(e.bytes.Span)
}

// A transfer is a copy whose legs are being priced. They follow one another.
type transfer struct {
	source, target endpoint
	// hostEnd is the end that has more of its bytes on the host. The copy is charged to that, since it is the
	// same buffer under every policy.
	hostEnd     *allocation
	pinned      bool // That end is.
	joined      bool // It continues the copy before it, and so is no transfer of its own and has no latency.
	throughHost bool // It takes no peer link.

	start       time.Duration
	took        time.Duration // The legs so far.
	earliestEnd time.Duration // When the links and devices will have had room for them.
}

// Copy implements op.Executor. Only what changes processors crosses a link. What goes from one device to
// another takes their peer link or, if they have none, both of their links to the host.
func (x *Executor) Copy(from, to op.Range, stream op.Stream) error {
	t := transfer{joined: stream.Joined, throughHost: stream.ThroughHost}
	t.source.set(x.allocationOf(from), from, x.endBytes[0])
	t.target.set(x.allocationOf(to), to, x.endBytes[1])
	x.spendOnFreshPages(t.source.allocation, x.touch(from))
	freshBytes := x.touch(to)

	j := x.clock.submit(stream, result.Copy)
	paging := x.newCost()
	if err := x.locateEnds(&t, stream.Device, j.start, paging); err != nil {
		return err
	}
	isUpload := t.source.bytesOn[dma.Host] >= t.target.bytesOn[dma.Host]
	hostEnd := &t.target
	if isUpload {
		hostEnd = &t.source
	}
	t.hostEnd = hostEnd.allocation
	t.pinned = hostEnd.isPinned()
	t.earliestEnd = x.occupyLinks(j.start, paging.Traffic)
	t.start = j.start + paging.Parts.Total()
	withinHost := x.addLegs(&t)

	t.hostEnd.account.Breakdown[result.Copy] += t.took
	x.totals.Inputs.Copied += t.took
	if withinHost || !t.pinned {
		x.totals.Inputs.Staged += t.took
	}
	j.parts = paging.Parts
	j.parts[result.Copy] += t.took
	x.clock.schedule(j, stream, t.earliestEnd)

	// It is the host that stages pageable memory, so such a call blocks even on a stream.
	inline := isUpload && from.Len() <= maxInlineCopy
	if stream.Async && (withinHost || !t.pinned && !inline) {
		x.clock.waitFor(j)
	}
	// The target gets its pages as the bytes arrive, so that time cannot hide behind the work that the copy waits for.
	x.spendOnFreshPages(t.target.allocation, freshBytes)
	return nil
}

func (x *Executor) spendOnFreshPages(a *allocation, bytes int64) {
	if bytes > 0 {
		x.spendAllocating(a, dma.Time(bytes, x.machine.Host.FirstTouchBandwidth))
	}
}

// locateEnds finds where the bytes at each end of a copy lie, and sets a zero cost to that of paging at either end.
func (x *Executor) locateEnds(t *transfer, device int, now time.Duration, paging *migration.Cost) error {
	if !x.locateFixed(&t.source, &t.target) {
		source := t.source.allocation.region
		if t.target.memory() == traces.Device {
			device = t.target.allocation.request.Device
			faults, err := x.driver.FaultForCopy(now, source, t.source.bytes, device)
			if err != nil {
				return err
			}
			paging.Add(&faults)
		}
		x.driver.CopyFrom(source, t.source.bytes.Span, device, t.source.bytesOn)
	}
	if x.locateFixed(&t.target, &t.source) {
		return nil
	}
	written, err := x.driver.CopyTo(now, t.target.allocation.region, t.target.bytes.Span, t.target.bytesOn)
	paging.Add(&written)
	return err
}

// locateFixed locates one end of a copy and reports true, unless it is for the driver to say where that lies.
func (x *Executor) locateFixed(e, other *endpoint) bool {
	device := e.allocation.request.Device
	// On an APU a copy counts by its direction, and managed memory stands for the device's.
	standsForDevice := e.memory() == traces.Managed && x.machines[device].APU && other.memory() != traces.Device
	clear(e.bytesOn)
	switch {
	case e.memory() == traces.Device || standsForDevice:
		e.bytesOn[dma.Device(device)] = e.bytes.Len()
	case e.allocation.region == nil:
		e.bytesOn[dma.Host] = e.bytes.Len()
	default:
		return false
	}
	return true
}

// addLegs prices a copy, and reports whether some of it stays within the host. Which byte of the source
// goes to which of the target is not followed: as many as can stay on their device do, and as many of the
// rest as can go from one device to another.
func (x *Executor) addLegs(t *transfer) (withinHost bool) {
	source, target := t.source.bytesOn, t.target.bytesOn
	addLeg := func(from, to dma.Processor) {
		if bytes := min(source[from], target[to]); bytes > 0 {
			x.addLeg(t, from, to, bytes)
		}
	}
	devices := dma.Device(len(x.devices))
	for device := dma.Device(0); device < devices; device++ {
		addLeg(device, device)
	}
	for from := dma.Device(0); from < devices; from++ {
		for to := dma.Device(0); to < devices && source[from] > 0; to++ {
			addLeg(from, to)
		}
		addLeg(from, dma.Host)
	}
	for to := dma.Device(0); to < devices; to++ {
		addLeg(dma.Host, to)
	}
	if source[dma.Host] == 0 {
		return false
	}
	t.took += dma.Time(source[dma.Host], x.machine.Host.ThreadBandwidth)
	return true
}

// addLeg copies some of the bytes that the source has left on one processor, and the target on another.
func (x *Executor) addLeg(t *transfer, from, to dma.Processor, bytes int64) {
	t.source.bytesOn[from] -= bytes
	t.target.bytesOn[to] -= bytes
	route := dma.Route{From: from, To: to}
	switch {
	case from == to:
		// This is a kernel that reads and writes each byte.
		d := x.devices[from.Index()]
		bandwidth := d.machine.Device.Bandwidth * d.machine.Device.Efficiency
		kernel := d.machine.Launch.Start + dma.Time(2*bytes, bandwidth)
		t.earliestEnd = max(t.earliestEnd, d.compute.Book(t.start+t.took, kernel))
		t.took += kernel
	case route.IsPeer() && (t.throughHost || !x.arePeers(from.Index(), to.Index())):
		x.crossLink(t, dma.Route{From: from, To: dma.Host}, bytes)
		x.crossLink(t, dma.Route{From: dma.Host, To: to}, bytes)
	default:
		x.crossLink(t, route, bytes)
	}
}

// crossLink counts and books one leg of a copy over a link.
func (x *Executor) crossLink(t *transfer, route dma.Route, bytes int64) {
	start := t.start + t.took
	busy := x.links.CopyTime(route, start, bytes, t.pinned)
	var transfers int64
	if !t.joined {
		transfers = 1
		busy += x.links.Latency(route)
	}
	route.Count(&x.totals.Counters, t.hostEnd.account, transfers, bytes)
	t.earliestEnd = max(t.earliestEnd, x.occupyLinks(start, dma.Traffic{{Route: route, Busy: busy}}))
	t.took += busy
}
