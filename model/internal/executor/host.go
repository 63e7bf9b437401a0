package executor

import (
	"math"
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/internal/coherent"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// allCores is a number of threads that fills any host.
const allCores = math.MaxInt32

// Host implements op.Executor.
func (x *Executor) Host(work *op.Work) error {
	start := x.clock.now
	runEnd := *x.clock.runEnd
	resident, stated := residentTime(work, estimateHost(work, &x.machine.Host))
	resident, err := x.runOnHost(work, resident, stated)
	if x.infersTimes {
		observed := resident
		if work.Timing.Observed != nil {
			observed = *work.Timing.Observed
		}
		// Time that another process has already been through counts as what that did.
		overlapped := min(x.clock.now, runEnd) - start
		x.totals.HostObserved += max(0, observed-overlapped)
		x.totals.HostReplayed += x.clock.now - start - overlapped
	}
	return err
}

// Fallback implements op.Executor. The kernel has all the host's cores, and takes at least as long as
// the trace says that it takes on a device.
func (x *Executor) Fallback(work *op.Work) error {
	onHost := *work
	onHost.Threads = allCores
	onHost.Timing = &op.Timing{}
	resident := estimateHost(&onHost, &x.machine.Host)
	if onDevice := work.Timing.Resident; onDevice != nil {
		resident = max(resident, *onDevice)
	}
	start := x.clock.now
	before := x.totals.Inputs
	_, err := x.runOnHost(&onHost, resident, false)
	x.totals.addKernel(op.KernelName(work.Name), &result.Breakdown{result.Host: x.clock.now - start}, &before)
	return err
}

// runOnHost runs work on the CPU, and returns how long it took besides its stalls.
func (x *Executor) runOnHost(work *op.Work, resident time.Duration, stated bool) (time.Duration, error) {
	start := x.clock.now
	threads := max(work.Threads, 1)
	if err := x.checkHostAccesses(work); err != nil {
		return 0, err
	}
	cost := x.newCost()
	task := migration.Task{By: dma.Host, Threads: threads, Start: x.clock.now, Resident: resident}
	if err := x.routeAccesses(work, task, cost); err != nil {
		return 0, err
	}
	x.spendOnFirstTouches(work)

	if x.mustInfer(work.Timing) {
		stalls := x.clock.now - start + cost.Parts.Total()
		resident = max(0, *work.Timing.Observed-stalls)
		work.Timing.Resident = new(resident)
	}
	if m := x.devices[0].machine; m.APU {
		estimate := estimateHost(work, &x.machine.Host)
		resident = coherent.InSharedMemory(m, traces.ToHost, work.Accesses, x.isRegistered, resident, estimate)
	}
	x.totals.addWork(result.Host, resident, stated, work.Timing.Slack)
	x.accessRemotely(coherent.Work{By: dma.Host, Threads: threads, Resident: resident}, cost)
	cost.Parts[result.Host] = resident
	linkDone := x.occupyLinks(x.clock.now, cost.Traffic)
	x.clock.spendAll(&cost.Parts)
	// Copies on other streams may keep the link busy for longer, and the faults then wait for it.
	x.clock.spend(result.Fault, max(0, linkDone-x.clock.now))
	return resident, nil
}

// checkHostAccesses fails if the host may not touch managed memory at present, and does.
func (x *Executor) checkHostAccesses(work *op.Work) error {
	for i := range work.Accesses {
		request := work.Accesses[i].Allocation
		if x.clock.exclusiveKernel != nil && request.Memory == traces.Managed {
			return op.Fail(result.IllegalAccess,
				"the host touches managed buffer %q while a kernel may be running, and this device has no "+
					"concurrent managed access; call cudaDeviceSynchronize first", request.Buffer)
		}
	}
	return nil
}

// spendOnFirstTouches charges for the pages that the operating system must provide to host code.
func (x *Executor) spendOnFirstTouches(work *op.Work) {
	host := &x.machine.Host
	bandwidth := host.FirstTouchBandwidth * hostSpeedup(work, host)
	for i := range work.Accesses {
		a := &work.Accesses[i]
		// A sparse access touches fewer pages than its range has.
		maxBytes := float64(a.Touches) * float64(op.RoundUp(a.Element, host.PageSize))
		freshBytes := min(float64(x.touch(a.Range)), maxBytes)
		x.spendAllocating(x.allocationOf(a.Range), dma.Time(freshBytes, bandwidth))
	}
}
