package executor

import (
	"cmp"
	"slices"
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// residentThreads returns how many of a kernel's threads run at one time.
func residentThreads(work *op.Work, device *machine.Device) int64 {
	return min(cmp.Or(work.Threads, device.Threads), device.Threads)
}

// A kernelEstimate is a kernel's time with all its data resident.
type kernelEstimate struct {
	total time.Duration
	// memory is what its bytes alone take, which is the longest of allMemory and locations.
	memory    time.Duration
	allMemory time.Duration               // All its bytes at the device's bandwidth.
	locations [maxLocations]time.Duration // The bytes in each location at that location's bandwidth.
}

// A demand is what one access asks of the device's memory.
type demand struct {
	bytes    float64 // Loaded and stored.
	steps    float64 // The loads that each resident thread makes one after another.
	missRate float64 // The share of those that go to memory.
}

// accessDemand returns the demand of an access that has no summary.
func accessDemand(a *op.Access, device *machine.Device, threads int64) demand {
	bytes := a.Traffic(device.ScatterBytes)
	if a.Pattern == traces.Random {
		// A touch that hits the cache moves only its own bytes.
		hitRate := min(1, float64(device.Cache)/float64(a.Len()))
		bytes = hitRate*a.Traffic(1) + (1-hitRate)*bytes
	}
	steps, missRate := a.Steps(threads)
	return demand{bytes: bytes * a.Directions(), steps: steps, missRate: missRate}
}

// estimateKernel is a roofline model. It takes the longest of what a kernel's bytes, its chains of
// dependent loads, its requests to the caches and its arithmetic need.
func estimateKernel(work *op.Work, m *machine.Machine) kernelEstimate {
	device := &m.Device
	threads := residentThreads(work, device)
	var window int64
	var requests time.Duration
	if firstSummary(work) != nil {
		window = cacheWindow(work, device)
		requests = dma.Nanoseconds(1e9 * requestSeconds(work, device))
	}
	var estimate kernelEstimate
	var traffic, latency float64
	for i := range work.Accesses {
		a := &work.Accesses[i]
		var d demand
		if a.HasSummary() {
			d = summarizedDemand(a, device, window)
		} else {
			d = accessDemand(a, device, threads)
		}
		traffic += d.bytes
		if location, ok := locationOf(a.Allocation, m); ok {
			took := dma.Time(d.bytes, cmp.Or(m.Locations[location].Bandwidth, device.Bandwidth))
			estimate.locations[location] = min(estimate.locations[location]+took, dma.Longest)
			estimate.memory = max(estimate.memory, estimate.locations[location])
		}
		loadLatency := (1-d.missRate)*float64(device.CachedLatency) + d.missRate*float64(device.MemoryLatency)
		latency = max(latency, d.steps*loadLatency)
	}
	estimate.allMemory = dma.Time(traffic, device.Bandwidth*device.Efficiency)
	estimate.memory = max(estimate.memory, estimate.allMemory)
	estimate.total = max(estimate.memory, dma.Nanoseconds(latency), requests, arithmeticTime(work, device))
	return estimate
}

// arithmeticTime prices a kernel's instructions, or else its flops.
func arithmeticTime(work *op.Work, device *machine.Device) time.Duration {
	if work.Instructions != (traces.Instructions{}) {
		return dma.Nanoseconds(1e9 * instructionSeconds(work, device))
	}
	// An eighth of the resident threads is enough to keep the arithmetic units busy.
	utilization := min(1, 8*float64(residentThreads(work, device))/float64(device.Threads))
	return dma.Time(work.Flops, device.Flops*utilization)
}

// grazingSlack returns how much longer than its estimate a kernel takes if it uses all of the pages that
// it is taken to graze.
func grazingSlack(work *op.Work, m *machine.Machine, estimate time.Duration) time.Duration {
	if !slices.ContainsFunc(work.Accesses, func(a op.Access) bool { return a.GrazingTouches > 0 }) {
		return 0
	}
	whole := *work
	whole.Accesses = slices.Clone(work.Accesses)
	for i := range whole.Accesses {
		whole.Accesses[i].GrazingTouches = 0
	}
	return max(0, estimateKernel(&whole, m).total-estimate)
}

// scaleKernelTime returns what a kernel that took some time on one device takes on another. It scales as
// the estimate does. Where there is nothing to estimate from, a kernel that fills the device is taken
// to be bound by bandwidth.
func scaleKernelTime(work *op.Work, took time.Duration, from, to *machine.Machine) time.Duration {
	if before := estimateKernel(work, from).total; before > 0 {
		after := estimateKernel(work, to).total
		return dma.Nanoseconds(float64(took) * float64(after) / float64(before))
	}
	if residentThreads(work, &from.Device) == from.Device.Threads {
		return dma.Nanoseconds(float64(took) * from.Device.Bandwidth / to.Device.Bandwidth)
	}
	return took
}

// Headroom returns how many times over a kernel could make its accesses in the time that the trace
// gives it, on the device that this time is for. It is at least 1.
func (x *Executor) Headroom(work *op.Work, device int) float64 {
	timing := work.Timing
	if timing.Resident == nil {
		return 1
	}
	m := x.devices[device].machine
	if timing.Recorded {
		m = x.recordedOn(device)
	}
	return max(1, float64(*timing.Resident)/float64(max(estimateKernel(work, m).total, 1)))
}

// hostSpeedup returns how many times faster than one thread the work's threads get through memory.
func hostSpeedup(work *op.Work, host *machine.Host) float64 {
	return min(float64(max(work.Threads, 1)), host.Bandwidth/host.ThreadBandwidth)
}

// estimateHost returns the time of host code with all its data local.
func estimateHost(work *op.Work, host *machine.Host) time.Duration {
	var traffic float64
	for i := range work.Accesses {
		traffic += work.Accesses[i].Traffic(op.HostLine) * work.Accesses[i].Directions()
	}
	return max(dma.Time(traffic, host.ThreadBandwidth*hostSpeedup(work, host)), dma.Time(work.Flops, host.Flops))
}
