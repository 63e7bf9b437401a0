package migration

import (
	"slices"
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// A Task is a kernel, or a stretch of host code, as the driver sees it.
type Task struct {
	By       dma.Processor
	Threads  int64 // At least 1.
	Start    time.Duration
	Resident time.Duration // About how long it would run if it never faulted.
	Touches  []Touch
	// Run appends to Remote the parts of the accesses that went over a link.
	Remote []Remote
}

// A Touch is one of a task's accesses, with the region that it goes to.
type Touch struct {
	Access *op.Access
	Region *Region
	Index  int // For the caller, who gets it back in a Remote.
}

// A Remote is the share of one access that went to another processor's memory.
type Remote struct {
	Index  int
	Holder dma.Processor
	Share  float64
}

// A taskClock turns a task's progress into the time that its own work has taken, without the stalls.
//
// All of a task's walks advance in proportion. Its progress is the position of the longest of them.
type taskClock struct {
	length      int64   // The progress at which the task ends.
	perPosition float64 // Nanoseconds.
	worked      time.Duration
}

// Run serves the faults of a task, and returns how long they stall it.
//
// The task is a window that moves along its accesses. The window starts at the earliest touch that would
// fault, and spans one touch of each resident thread. The pages in it that fault make a batch, the batch
// is served, and the window moves on.
func (d *Driver) Run(task *Task) (Cost, error) {
	by := task.By
	if by == host {
		d.begin(task.Start, d.gpus[0], result.Fault) // Each fault then takes the home of its region.
	} else {
		d.begin(task.Start, d.gpuOf(by), result.Fault)
		if err := d.migrateAtLaunch(task); err != nil {
			return Cost{}, err
		}
	}
	if len(task.Touches) == 0 {
		d.walks = d.walks[:0]
		d.cost.Handler = d.cost.Parts.Total()
		return d.cost, d.meter.Err()
	}
	d.startWalks(task, by)
	mayFault := d.anyWalkFaults()
	if by == host && mayFault {
		d.populateSystemMemory()
		mayFault = d.anyWalkFaults()
	}
	if mayFault {
		if err := d.serveFaults(task, by); err != nil {
			return Cost{}, err
		}
	}
	d.finishWalks(task)
	if err := d.meter.Err(); err != nil {
		return Cost{}, err
	}
	if by != host {
		d.cost.Handler = d.handlerTime()
	}
	return d.cost, d.host.checkPeak(task.Touches[0].Region.Account.Name)
}

// migrateAtLaunch makes the moves that a driver starts on its own, not for a fault.
func (d *Driver) migrateAtLaunch(task *Task) error {
	g := d.gpu
	if g.managedRules.movesAll {
		for _, r := range d.space.regions {
			if r != nil && r.committedOn.has(g.id) {
				d.moveWholeToDevice(r)
			}
		}
	}
	for _, t := range task.Touches {
		r := t.Region
		if g.rulesFor(r).movesWhole {
			if err := g.commit(r, r.Account.Name); err != nil {
				return err
			}
			d.moveWholeToDevice(r)
		}
		if r.notifiedBy.has(g.id) {
			d.serveNotifications(r)
		}
	}
	return nil
}

// residentThreads returns how many of a task's threads run at one time.
func (d *Driver) residentThreads(task *Task) int64 {
	if task.By == host {
		return task.Threads
	}
	return min(task.Threads, d.gpu.machine.Device.Threads)
}

func (d *Driver) startWalks(task *Task, by processor) {
	d.walks = slices.Grow(d.walks[:0], len(task.Touches))[:len(task.Touches)]
	clear(d.walks)
	processors := int(d.processors())
	d.remote = slices.Grow(d.remote[:0], len(task.Touches)*processors)[:len(task.Touches)*processors]
	clear(d.remote)
	var length int64
	for i := range task.Touches {
		d.layOut(&d.walks[i], &task.Touches[i], by, task.Threads, d.residentThreads(task))
		d.walks[i].index = int32(i)
		d.walks[i].remote = d.remote[i*processors:][:processors]
		length = max(length, d.walks[i].total)
	}
	d.clock = taskClock{length: length, perPosition: float64(task.Resident) / float64(length)}
}

// anyWalkFaults asks every walk, even after one that faults, since each notes its fully mapped blocks.
func (d *Driver) anyWalkFaults() bool {
	faults := false
	for i := range d.walks {
		if !d.neverFaults(&d.walks[i]) {
			faults = true
		}
	}
	return faults
}

// populateSystemMemory provides the pages that the CPU touches first, where that is an ordinary fault
// of the operating system, which the driver does not see.
func (d *Driver) populateSystemMemory() {
	for i := range d.walks {
		w := &d.walks[i]
		if !w.region.rules.seesFirstTouch && !d.neverFaults(w) {
			d.Populate(w.region, w.access.Span)
		}
	}
}

// finishWalks makes the touches after the last fault, and reports how much of each access was remote.
func (d *Driver) finishWalks(task *Task) {
	for i := range d.walks {
		w := &d.walks[i]
		d.advance(w, w.total)
		var remote int64
		for holder, positions := range w.remote {
			if positions > 0 {
				share := float64(positions) / float64(w.total)
				task.Remote = append(task.Remote, Remote{Index: task.Touches[i].Index, Holder: processor(holder), Share: share})
				remote += positions
			}
		}
		if w.by != host && remote > 0 && w.rules.hasAccessCounters {
			d.countAccesses(w, float64(remote)/float64(w.total))
		}
	}
}

// serveFaults serves one batch, or one CPU fault, after another until no walk has a fault left.
func (d *Driver) serveFaults(task *Task, by processor) error {
	if by == host {
		d.hostThreads = min(task.Threads, d.gpu.machine.Driver.FaultThreads)
	}
	for i := range d.walks {
		d.planBatches(&d.walks[i], d.residentThreads(task))
	}
	defer d.expandAll()
	d.dense.reset()
	firstStep := d.meter.Steps()
	var progress int64
	for d.meter.Err() == nil {
		var first *walk
		progress, first = d.earliestFault(progress)
		if first == nil {
			return nil
		}
		if by != host {
			if err := d.gpu.checkRoom(first.region); err != nil {
				return err
			}
		}
		// Only where faults undo each other do they go on as they have begun, so that their number can be foreseen.
		if d.cost.Parts[result.Eviction] > 0 || d.load.revokes {
			if err := d.meter.Foresee(firstStep, float64(progress)/float64(d.clock.length)); err != nil {
				return err
			}
		}
		reached := d.replayDenseSteps(progress, by)
		switch {
		case reached > progress:
			progress = reached
		case by != host && first.rules.batchesFaults:
			d.serveWindow(progress)
		default:
			d.serveUnbatched(first, progress)
		}
	}
	return d.meter.Err()
}

// earliestFault finds the first progress, from the given one on, at which a walk faults, and that walk.
// It returns nil if there is none.
//
// It looks ahead in growing stretches. One walk may be resident far beyond another's next fault, and to
// scan that far would be wasted, since an eviction may change it.
func (d *Driver) earliestFault(from int64) (progress int64, first *walk) {
	length := d.clock.length
	for stretch := op.Block; from < length; stretch *= 2 {
		progress = min(from+stretch, length)
		for i := range d.walks {
			w := &d.walks[i]
			start := max(w.done, w.positionAt(from, length))
			w.fault, w.faultPage = d.nextFault(w, start, w.positionAt(progress, length))
			if w.fault != noFault {
				progress = w.progressAt(w.fault, length)
				first = w
			}
		}
		if first != nil {
			return progress, first
		}
		from = progress
	}
	return length, nil
}

// serveUnbatched serves one fault by itself. That is how every CPU fault is served
// (block_cpu_fault_locked), and how KFD serves those of the GPU (svm_range_restore_pages).
func (d *Driver) serveUnbatched(faulter *walk, progress int64) {
	for i := range d.walks {
		w := &d.walks[i]
		d.advance(w, w.positionAt(progress, d.clock.length))
	}
	d.beginBatch(faulter.by, faulter.region, progress, 1)
	d.addFault(faulter, faulter.faultPage)
	d.serveBatch(faulter.by)
	d.advance(faulter, d.pastPage(faulter, faulter.fault, faulter.faultPage))
}

// serveWindow serves one batch of GPU faults from the window that starts at some progress.
func (d *Driver) serveWindow(progress int64) {
	// A store needs the loads' values, so it waits while any of them faults.
	loads, stores := d.placeWindow(progress)
	faultingWalks := loads
	if loads == 0 {
		faultingWalks = stores
	}

	// The walks that fault get equal shares of the batch.
	maxEntries := d.gpu.machine.Driver.BatchEntries
	var entries int64
	for i := range d.walks {
		w := &d.walks[i]
		w.served = 0
		waitsForLoads := loads > 0 && w.access.Mode == traces.Write
		if w.fault == noFault || waitsForLoads {
			continue
		}
		var pages int64
		quota := max(1, maxEntries/(faultingWalks*w.entriesPerPage))
		w.served, pages = d.gatherFaults(w, min(quota, w.maxBatchPages))
		entries += pages * w.entriesPerPage
	}

	d.beginBatch(d.gpu.id, d.walks[d.batch.faults[0].walk].region, progress, min(entries, maxEntries))
	d.serveBatch(d.gpu.id)
	for i := range d.walks {
		w := &d.walks[i]
		d.advance(w, w.served)
	}
}

// placeWindow moves each walk to some progress, and finds its first fault within the window. It returns
// how many walks have one, apart for those that load and those that only store.
func (d *Driver) placeWindow(progress int64) (loads, stores int64) {
	for i := range d.walks {
		w := &d.walks[i]
		start := w.positionAt(progress, d.clock.length)
		d.advance(w, start)
		w.windowEnd = min(start+w.window, start+w.pass, w.total)
		if w.fault == noFault {
			w.fault, w.faultPage = d.nextFault(w, w.done, w.windowEnd)
		}
		switch {
		case w.fault == noFault || w.fault >= w.windowEnd:
			w.fault = noFault
		case w.access.Mode == traces.Write:
			stores++
		default:
			loads++
		}
	}
	return loads, stores
}
