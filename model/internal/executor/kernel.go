package executor

import (
	"cmp"
	"slices"
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/internal/coherent"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// Launch implements op.Executor. A kernel takes its time with all data resident, and then the stalls
// of its faults and of its accesses over the link.
func (x *Executor) Launch(work *op.Work, stream op.Stream) error {
	d := x.devices[stream.Device]
	m := d.machine
	parallelRegions, err := parallelRegionTime(work, &m.Device)
	if err != nil {
		return err
	}
	before := x.totals.Inputs
	j := x.clock.submit(stream, result.Launch)
	estimate := estimateKernel(work, m)
	resident, stated := residentTime(work, estimate.total)
	if stated && work.Timing.Recorded {
		from := x.recordedOn(stream.Device)
		if m.Device != from.Device || m.Locations != from.Locations {
			resident = scaleKernelTime(work, resident, from, m)
			stated = false
		}
	}
	if work.Timing.Resident != nil {
		possible := x.raiseToMemoryTime(work, &m.Device, resident, &estimate)
		stated = stated && possible == resident
		resident = possible
	}

	cost := x.newCost()
	task := migration.Task{
		By:       dma.Device(stream.Device),
		Threads:  cmp.Or(work.Threads, m.Device.Threads),
		Start:    j.start + m.Launch.Start,
		Resident: resident,
	}
	if err := x.routeAccesses(work, task, cost); err != nil {
		return err
	}
	for i := range work.Accesses {
		x.touch(work.Accesses[i].Range)
	}
	if cost.Parts[result.Eviction] > 0 {
		if err := x.addRefaults(cost); err != nil {
			return err
		}
	}
	if x.mustInfer(work.Timing) {
		resident = x.inferKernelTime(work.Timing, resident, estimate.memory, cost.Parts.Total())
	}
	if m.APU {
		resident = coherent.InSharedMemory(m, traces.ToDevice, work.Accesses, x.isRegistered, resident, estimate.memory)
	}
	remote := coherent.Work{
		By:       task.By,
		Threads:  residentThreads(work, &m.Device),
		Resident: resident,
		Estimate: estimate.total,
	}
	x.accessRemotely(remote, cost)
	x.totals.Inputs.Slack += cost.Slack + x.sparseStoreSlack(m) + x.residencySlack(work, m)
	x.totals.Inputs.Slack += x.brkSlack(work, remote, cost.Parts[result.Fault])
	if work.PagesOnly && slices.ContainsFunc(x.remoteWork.Uses, isRead) {
		x.totals.UnknownReuse = true
	}

	slack := work.Timing.Slack
	if work.PagesOnly && work.Timing.Resident == nil && work.Timing.Observed == nil {
		slack = grazingSlack(work, m, estimate.total)
	}
	x.totals.addWork(result.Kernel, resident, stated, slack)
	if work.Timing.Resident == nil && work.Timing.Observed == nil && hasSummary(work) {
		x.totals.Inputs.SummarizedWork += resident
	}
	j.parts = cost.Parts
	j.parts[result.Kernel] = resident + parallelRegions
	// As in a profile, the kernel's own total leaves out the launch.
	x.totals.addKernel(op.KernelName(work.Name), &j.parts, &before)
	j.parts[result.Launch] = m.Launch.Start + coherent.CacheFlush(m, work.Accesses)

	deviceDone := d.occupy(work, j, &estimate, resident)
	linkDone := x.occupyLinks(j.start, cost.Traffic)
	faultsDone := x.occupyHandlers(d, j, cost.Handler)
	x.clock.schedule(j, stream, max(deviceDone, linkDone, faultsDone))
	if stream.Async && m.ExcludesHost() {
		x.clock.exclusiveKernel = later(x.clock.exclusiveKernel, j)
	}
	return nil
}

func isRead(u coherent.Use) bool { return u.Mode.Reads() }

// occupy books a kernel's share of the device, and returns when it has had that. Kernels on several
// streams overlap as far as threads and bandwidth allow.
func (d *device) occupy(work *op.Work, j *job, estimate *kernelEstimate, resident time.Duration) time.Duration {
	occupancy := float64(residentThreads(work, &d.machine.Device)) / float64(d.machine.Device.Threads)
	byThreads := dma.Nanoseconds(occupancy * float64(j.parts.Total()))
	byBandwidth := min(estimate.allMemory, resident)
	done := d.compute.Book(j.start, max(byThreads, byBandwidth))
	for location, took := range &estimate.locations {
		if took > 0 {
			done = max(done, d.locationLanes[location].Book(j.start, min(took, resident)))
		}
	}
	return done
}

// inferKernelTime finds the resident time of a kernel whose observed time includes its stalls, and
// writes it into the timing for the other runs.
//
// What the modelled stalls leave of the observed time is the kernel's own, but only where that is more
// than the stalls may be off by. Otherwise the estimate is better. It is then cut to what the shortest
// plausible stalls leave, but not below the time of the kernel's bytes.
func (x *Executor) inferKernelTime(timing *op.Timing, estimate, memory, stalls time.Duration) time.Duration {
	faultError := x.machine.Uncertainty.Fault
	remainder := *timing.Observed - stalls
	maxRemainder := *timing.Observed - dma.Nanoseconds(float64(stalls)/(1+faultError))
	resident := min(estimate, max(maxRemainder, memory))
	if float64(remainder) > faultError*float64(stalls) {
		resident = max(remainder, resident)
	}
	timing.Resident = &resident
	timing.Slack = max(0, maxRemainder-resident)
	return resident
}
