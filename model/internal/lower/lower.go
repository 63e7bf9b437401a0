// Package lower turns a trace's events into a driver's operations, as a table of policies
// says. It knows nothing of time: package executor prices the operations.
//
// Each buffer gets a plan from its policy and from what package dataflow has found (plan.go). The plan
// picks one of three holders for the data: one allocation (single.go), a copy on each side (mirror.go), or
// memory that is prefetched (prefetched.go). Whatever the plan, every read sees the same value as in
// the program itself; ordering.go adds the waits that this takes.
package lower

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/internal/effort"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/model/internal/survey"
	"github.com/usmsim/usmsim/model/internal/warnings"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// Options are what a Lowerer needs besides the events.
type Options struct {
	Flow     *dataflow.Flow
	Survey   *survey.Survey
	Table    Table
	Machine  *machine.Machine
	Runtime  traces.Runtime // Empty for a program that is not known to use OpenMP.
	Requires []traces.Requirement
	Pool     bool
	// Devices is how many the trace uses.
	Devices int
	// IsRecording means that "usmsim record" wrote the trace.
	IsRecording bool

	// OwnSchedule has an oracle move data when the program does, and not just before it is used.
	OwnSchedule bool
	// AssumesChunks takes each transfer of a buffer with may_be_chunks for new data.
	AssumesChunks  bool
	AccessEstimate AccessEstimate

	Meter *effort.Meter
	// Headroom returns how many times over a kernel could make its accesses in its time. Only High needs it.
	Headroom func(work *op.Work, device int) float64
}

// A Lowerer turns the events of one trace into operations, one at a time.
type Lowerer struct {
	options  Options     `state:"constant"`
	executor op.Executor `state:"constant"`
	planner  *planner    `state:"constant"`
	devices  deviceSet   `state:"constant"`
	openMP   bool        `state:"constant"`
	// mapsKernels means that some policy of the table maps around each kernel.
	mapsKernels bool  `state:"constant"`
	refusal     error `state:"constant"` // Why the machine cannot run this table at all.
	// localBytes has the size of the part that moves, for each advised buffer that does not wholly move.
	localBytes map[*survey.Usage]int64 `state:"constant"`

	memory   allocator
	ordering ordering
	buffers  dataflow.Slots[buffer]
	// followsLaunch means that the last event was a kernel that the program's own calls launch and wait for.
	followsLaunch bool
	// homes has the data of the host buffers that device buffers stand for, while any of them keeps it alive.
	homes map[*dataflow.Buffer]*data `state:"derived"`
	// movingBytes is how much prefetched data is alive for each device.
	movingBytes []int64 `state:"derived"`

	warnings warnings.List `state:"total"`
	fellBack bool          `state:"total"`

	// These are reused for each event.
	work      op.Work      `state:"scratch"`
	accesses  []workAccess `state:"scratch"` // One for each of the work's.
	items     []item       `state:"scratch"`
	use       use          `state:"scratch"`
	construct construct    `state:"scratch"`
	// serial counts events and constructs, so that what one has visited need not be listed.
	serial int64 `state:"scratch"`
}

// A Step is one event, other than a repeat or a phase, as it is about to run.
type Step struct {
	*dataflow.Step
	Rounds dataflow.Rounds
	Timing *op.Timing // For host and kernel events.
}

// NewLowerer returns a lowerer for the trace that was analysed and surveyed.
func NewLowerer(options Options, executor op.Executor) *Lowerer {
	l := &Lowerer{
		openMP: options.Survey.OpenMP || options.Runtime != "",
		homes:  map[*dataflow.Buffer]*data{},
	}
	options.Runtime = cmp.Or(options.Runtime, traces.LLVM)
	l.devices, l.refusal = newDeviceSet(options.Machine, options.Requires, options.Runtime, options.Table.Default)
	if len(l.devices.visible) == 0 {
		options.Table.Places = nil // With no device there is nothing to place.
	}
	l.options = options
	l.planner = newPlanner(&options)
	l.mapsKernels = l.planner.has(policy.MapsPerKernel)
	l.localBytes = l.planAdvice()
	l.memory = newAllocator(len(l.devices.all))
	l.movingBytes = make([]int64, len(l.devices.all))
	l.ordering = ordering{meter: options.Meter, pending: map[int][]*pendingUses{}}
	l.construct = construct{lowerer: l, rules: present.Construct{Runtime: options.Runtime}}
	l.Redirect(executor)
	return l
}

// Redirect sends all further operations to another executor, such as one that wraps the first.
func (l *Lowerer) Redirect(executor op.Executor) {
	l.executor = executor
	l.memory.executor = executor
	l.ordering.executor = executor
}

// Fallback returns why kernels have run on the host, or "" if none has.
func (l *Lowerer) Fallback() string {
	if !l.fellBack {
		return ""
	}
	return "kernels run on the host, because " + l.devices.hiddenBecause
}

// Lower carries out one step on the executor.
func (l *Lowerer) Lower(step *Step) error {
	err := l.lower(step)
	l.followsLaunch = step.Event.Op == traces.OpKernel && step.Event.Stream == nil && !l.openMP
	return err
}

func (l *Lowerer) lower(step *Step) error {
	e := step.Event
	l.ordering.process = e.Process
	switch {
	case l.refusal != nil:
		return l.refusal
	case e.Op == traces.OpFree:
		l.free(step)
		return nil
	case e.Op == traces.OpHost:
		return l.host(step)
	}
	device, err := l.devices.deviceOf(e, l.options.Devices)
	if err != nil {
		return err
	}
	stream := l.streamOf(e, device)
	switch e.Op {
	case traces.OpAlloc:
		return l.allocate(step, device)
	case traces.OpPin, traces.OpAdvise:
		return l.hint(step, stream, device)
	case traces.OpSync:
		l.sync(e, stream)
		return nil
	default:
		return l.enqueue(step, stream, device)
	}
}

// Finish waits for all devices, as the end of a trace implies. A pool of large blocks then gives its
// memory back, or else it would seem to gain by never freeing what the program frees.
func (l *Lowerer) Finish() {
	l.ordering.synchronize(op.Stream{})
	keepsLargeBlocks := l.options.Runtime == traces.NVHPC || l.options.Machine.OpenMP.PoolThreshold > llvmMinThreshold
	if l.options.Pool || keepsLargeBlocks {
		l.memory.drain()
	}
}

// streamOf returns an event's stream. GCC ignores nowait on NVIDIA's devices.
func (l *Lowerer) streamOf(e *traces.Event, device int) op.Stream {
	if device == onHost {
		return op.Stream{}
	}
	if e.Stream == nil {
		return op.Stream{Device: device}
	}
	isDirective := l.openMP && (e.Op == traces.OpKernel || e.Op == traces.OpMap)
	ignoresNowait := l.options.Runtime == traces.GCC && l.devices.all[device].Vendor == machine.NVIDIA
	if isDirective && ignoresNowait {
		return op.Stream{Device: device}
	}
	return op.Stream{Device: device, Async: true, ID: *e.Stream}
}

// enqueue lowers device work. The order that an event brings about holds even
// where a policy drops the event itself.
func (l *Lowerer) enqueue(step *Step, stream op.Stream, device int) (err error) {
	e := step.Event
	for _, id := range e.After {
		l.executor.StreamWaitEvent(stream, op.Event{Name: id})
	}
	switch {
	case e.Op == traces.OpCopy:
		err = l.copy(step, stream)
	case e.Op == traces.OpPrefetch:
		err = l.hint(step, stream, device)
	case e.Op == traces.OpKernel && device == onHost:
		err = l.fallback(step)
	case e.Op == traces.OpKernel:
		err = l.kernel(step, stream)
	case device != onHost:
		err = l.dataConstruct(step, stream)
	}
	if !stream.Async {
		l.synchronize(stream)
	}
	if !stream.Async && e.Op == traces.OpKernel {
		l.memory.trimStreamPools() // Such a kernel stands for a launch and a synchronisation.
	}
	if e.ID != "" {
		l.executor.EventRecord(stream, op.Event{Name: e.ID})
	}
	return err
}

func (l *Lowerer) sync(e *traces.Event, stream op.Stream) {
	for _, id := range e.After {
		l.executor.StreamWaitEvent(op.Stream{}, op.Event{Name: id})
	}
	if e.Stream != nil || len(e.After) == 0 {
		l.synchronize(stream)
	}
	l.memory.trimStreamPools()
	if e.ID != "" {
		l.executor.EventRecord(op.Stream{}, op.Event{Name: e.ID})
	}
}

// synchronize blocks the host for one stream or, under a synchronous one, for all.
func (l *Lowerer) synchronize(stream op.Stream) {
	l.ordering.synchronize(stream)
	l.memory.noteWait(stream)
}

// Warnings returns what the lowering so far has left out or rests on.
func (l *Lowerer) Warnings() []result.Warning { return slices.Clone(l.warnings) }

// Digest adds all state that can affect the lowering of later events.
func (l *Lowerer) Digest(d *digest.Digest) {
	d.Bool(l.followsLaunch)
	l.memory.digest(d)
	l.ordering.digest(d)
	for _, b := range l.buffers {
		d.Bool(b != nil)
		if b != nil {
			b.digest(d)
		}
	}
}
