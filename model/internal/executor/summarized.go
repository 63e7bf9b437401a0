package executor

// This file has the bounds of the roofline model that need a kernel's summary.

import (
	"cmp"
	"math"

	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// burstBytes is what device memory moves for one isolated sector.
const burstBytes = 64

// maxLoadsInFlight is how many loads of one access a thread may have issued and not yet used. It is assumed:
// compilers unroll a simple loop 4 to 16 times.
const maxLoadsInFlight = 8

// maxIntegerLanes bounds the lanes of a multiprocessor that take integer instructions. Where NVIDIA's cards since
// Volta have 128 lanes for floats, half of those do.
const maxIntegerLanes = 64

// What each kind of instruction costs, in clocks of one lane. The costs of double precision are in
// clocks of a double-precision lane. All are assumed, and none was fitted.
const (
	arithmeticCost    = 0.67 // Some additions and multiplications fuse.
	divide32Cost      = 8
	divide64Cost      = 15
	call32Cost        = 15
	call64Cost        = 30
	integerDivideCost = 20
)

func hasSummary(work *op.Work) bool {
	return firstSummary(work) != nil || work.Instructions != (traces.Instructions{})
}

// firstSummary returns that of the first access that has one, or nil.
func firstSummary(work *op.Work) *op.Summary {
	for i := range work.Accesses {
		if a := &work.Accesses[i]; a.HasSummary() {
			return &a.Summary
		}
	}
	return nil
}

// launchedThreads returns how many threads a kernel starts. Those of its summary may be more: they are
// the iterations of a loop, which the teams that the program has asked for go through.
func launchedThreads(work *op.Work, device *machine.Device) int64 {
	threads := cmp.Or(work.Threads, device.Threads)
	summary := firstSummary(work)
	if work.Teams == 0 || summary == nil {
		return threads
	}
	// Most programs work out their teams from the size of the problem, so those are scaled as the threads are.
	teams := float64(work.Teams) * float64(threads) / float64(summary.StatedThreads)
	inTeams := math.Ceil(teams) * float64(cmp.Or(work.BlockThreads, traces.DefaultBlockThreads))
	return int64(min(float64(threads), inTeams))
}

// runningThreads returns how many of the threads that a kernel starts run at one time.
func runningThreads(work *op.Work, device *machine.Device) int64 {
	return min(launchedThreads(work, device), device.Threads)
}

// cacheWindow returns how many consecutive threads share their data through the last-level cache: those
// that are resident, doubled for as long as all that they touch fits.
func cacheWindow(work *op.Work, device *machine.Device) int64 {
	window := runningThreads(work, device)
	for window < work.Threads {
		var bytes float64
		for i := range work.Accesses {
			if a := &work.Accesses[i]; a.HasSummary() {
				bytes += max(a.Summary.PerWindow(op.Loads, 2*window), a.Summary.PerWindow(op.Stores, 2*window))
			}
		}
		if bytes == 0 || bytes > float64(device.Cache) {
			break
		}
		window *= 2
	}
	return window
}

// summarizedDemand is accessDemand for an access with a summary, given the kernel's cacheWindow.
// It has no steps: how far the loads overlap depends on the kernel's other accesses, so loadSeconds prices them.
func summarizedDemand(a *op.Access, device *machine.Device, window int64) demand {
	loads := a.PastCache(op.Loads, window, device.Cache, burstBytes)
	stores := a.PastCache(op.Stores, window, device.Cache, burstBytes)
	return demand{bytes: loads + stores}
}

// busyClocks returns how many clocks a second a kernel gets from the multiprocessors that have a block of it.
func busyClocks(work *op.Work, device *machine.Device) float64 {
	multiprocessors := max(1, float64(device.Threads)/float64(device.MultiprocessorThreads))
	threads := launchedThreads(work, device)
	blocks := math.Ceil(float64(threads) / float64(cmp.Or(work.BlockThreads, traces.DefaultBlockThreads)))
	return min(multiprocessors, blocks) * device.Clock
}

// requestSeconds returns how long a kernel's requests take: at one line a clock in the first-level caches, or as
// each resident thread waits for them between its instructions, whichever is longer.
func requestSeconds(work *op.Work, device *machine.Device) float64 {
	var lines float64
	for i := range work.Accesses {
		if a := &work.Accesses[i]; a.HasSummary() {
			lines += a.Summary.Lines()
		}
	}
	if lines == 0 {
		return 0
	}
	// A block keeps its place until its last stores are done, and only then is the next one set up.
	// That is assumed to take as long as a load from memory.
	turnover := waveCount(work, device) * device.MemoryLatency.Seconds()
	thread := loadSeconds(work, device) + threadInstructionSeconds(work, device) + turnover
	return max(lines/busyClocks(work, device), thread)
}

// waveCount returns how many of a kernel's threads take the place of each resident one in turn.
func waveCount(work *op.Work, device *machine.Device) float64 {
	return float64(work.Threads) / float64(runningThreads(work, device))
}

// loadSeconds returns how long each resident thread waits for its loads. Those of different accesses overlap.
//
// A thread need not wait for one load before it issues the next, if it knows the address and no store that might
// alias lies between them. The address of a random load may come from the load before it.
func loadSeconds(work *op.Work, device *machine.Device) float64 {
	threads := runningThreads(work, device)
	window := cacheWindow(work, device)
	storeSteps := waveCount(work, device) * max(1, storesPerThread(work))
	var longest float64
	for i := range work.Accesses {
		a := &work.Accesses[i]
		if !a.HasSummary() {
			continue
		}
		// The loads that get past a block's own cache are the same whether they go to the link or to the next cache.
		pastBlock, _ := a.LinkTraffic(traces.SectorBytes)
		pastCard := a.PastCache(op.Loads, window, device.Cache, traces.SectorBytes)
		steps, blockMissRate := a.LoadSteps(threads, max(pastBlock, pastCard))
		_, cardMissRate := a.LoadSteps(threads, pastCard)
		inFlight := 1.0
		if a.Pattern != traces.Random {
			inFlight = min(max(1, steps/storeSteps), maxLoadsInFlight)
		}
		// Loads that are in flight together miss if one of them does.
		latency := meanLatency(device, min(1, blockMissRate*inFlight), min(1, cardMissRate*inFlight))
		longest = max(longest, steps/inFlight*latency)
	}
	return longest
}

// meanLatency returns the seconds of a load, given the shares that miss the first-level cache and both caches.
// A hit in the first takes as long as one in a team's shared memory, which lies beside it.
func meanLatency(device *machine.Device, blockMissRate, cardMissRate float64) float64 {
	firstLevel := min(device.TeamLatency, device.CachedLatency)
	return (1-blockMissRate)*firstLevel.Seconds() +
		(blockMissRate-cardMissRate)*device.CachedLatency.Seconds() +
		cardMissRate*device.MemoryLatency.Seconds()
}

// storesPerThread returns how often each of a kernel's threads stores to the access that has the max stores.
func storesPerThread(work *op.Work) float64 {
	var stores float64
	for i := range work.Accesses {
		a := &work.Accesses[i]
		if !a.HasSummary() {
			continue
		}
		laneBytes := int64(traces.SectorBytes)
		if a.Pattern == traces.Sequential || a.Pattern == traces.Strided {
			laneBytes = min(laneBytes, a.Stride) // Neighbouring lanes share a sector.
		}
		stores = max(stores, a.Summary.Requested(op.Stores)/float64(laneBytes))
	}
	return stores / float64(work.Threads)
}

// instructionCosts returns the clocks that a kernel's instructions take on one lane of each kind.
func instructionCosts(n *traces.Instructions) (single, double, integer float64) {
	single = arithmeticCost*n.Float32 + divide32Cost*n.Divide32 + call32Cost*n.Call32
	double = arithmeticCost*n.Float64 + divide64Cost*n.Divide64 + call64Cost*n.Call64
	integer = integerDivideCost*n.IntegerDivide + n.Other
	return single, double, integer
}

// threadInstructionSeconds returns how long the instructions of each resident thread take, one after another.
func threadInstructionSeconds(work *op.Work, device *machine.Device) float64 {
	single, double, integer := instructionCosts(&work.Instructions)
	clocks := (single + double + integer) * device.InstructionClocks
	return clocks / float64(runningThreads(work, device)) / device.Clock
}

// instructionSeconds returns how long a kernel's instructions take: on all busy lanes, or one after
// another in each resident thread, whichever is longer.
func instructionSeconds(work *op.Work, device *machine.Device) float64 {
	single, double, integer := instructionCosts(&work.Instructions)
	laneClocks := single/float64(device.Lanes) + double/float64(device.DoubleLanes) +
		integer/float64(min(device.Lanes, maxIntegerLanes))
	return max(laneClocks/busyClocks(work, device), threadInstructionSeconds(work, device))
}
