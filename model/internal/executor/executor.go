// Package executor carries out a GPU driver's operations on the models of one machine, and adds up
// what they cost. It owns the host's clock, the streams, the devices and the live allocations.
//
// Package lower issues the operations. The executor asks package dma what copies and allocators take,
// package migration what paging takes, and package coherent what access in place takes. Package model
// then reads the Totals.
package executor

import (
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/internal/coherent"
	"github.com/usmsim/usmsim/model/internal/effort"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
)

// Options describe what an Executor simulates.
type Options struct {
	Machine *machine.Machine
	// RecordedOn is the machine on which the trace's times were measured, or nil if it does not say.
	RecordedOn *machine.Machine
	// InfersTimes is for the unchanged replay of a profile on its own machine. Where the profile gives
	// only a time that includes stalls, the executor writes the time without them into the op.Timing.
	InfersTimes bool
	// PeakBytes is the most memory that the trace has allocated at one time.
	PeakBytes float64
	Processes int // Zero means 1.
	Meter     *effort.Meter
}

// An Executor implements op.Executor for one machine.
//
// Every field of it, and of the types that it holds, is either part of its Digest or has a state tag
// that says why not. Package digesttest explains the tags.
type Executor struct {
	machine         *machine.Machine  `state:"constant"`
	machines        []machine.Machine `state:"constant"` // As each device sees it.
	recordedDevices []machine.Machine `state:"constant"`
	infersTimes     bool              `state:"constant"`
	meter           *effort.Meter     `state:"total"`

	clocks      []*clock // By process.
	clock       *clock   `state:"derived"` // That of the process in hand.
	totals      *Totals
	devices     []*device
	links       *dma.Links
	driver      *migration.Driver
	allHandlers dma.Shared            // The fault handlers of all devices together.
	hostMemory  *migration.HostMemory `state:"derived"` // The driver digests it.
	allocations []*allocation         // By ID.

	largestFreedMapping int64 // Of the heap blocks whose free has raised malloc's threshold for mmap.

	// These are reused for each piece of work, to spare the garbage collector.
	freed      []*allocation  `state:"scratch"`
	task       migration.Task `state:"scratch"`
	cost       migration.Cost `state:"scratch"`
	remoteWork coherent.Work  `state:"scratch"`
	endBytes   [2][]int64     `state:"scratch"` // Room for the two endpoints of a copy.
}

// maxLocations is how many memory interfaces an FPGA board may have.
const maxLocations = len(machine.Machine{}.Locations)

// A device is one GPU.
type device struct {
	machine *machine.Machine `state:"constant"` // The machine as this device sees it.
	isPaged bool             `state:"constant"` // Its driver pages memory.
	compute dma.Lane
	handler dma.Shared // The driver's thread that serves its faults.

	smallBytes    int64 `state:"derived"` // Of the device allocations that share blocks.
	spilling      spilling
	locationBytes [maxLocations]int64    `state:"derived"` // What is allocated in each location.
	locationLanes [maxLocations]dma.Lane // When kernels keep each location busy.
}

// New returns an executor at time zero, with nothing allocated.
func New(options Options) *Executor {
	totals := new(Totals)
	x := &Executor{
		machine:     options.Machine,
		machines:    options.Machine.Devices(),
		infersTimes: options.InfersTimes,
		meter:       options.Meter,
		totals:      totals,
		hostMemory:  migration.NewHostMemory(options.Machine, &totals.Counters),
	}
	if options.RecordedOn != nil {
		x.recordedDevices = options.RecordedOn.Devices()
	}
	x.links = dma.NewLinks(x.machines)
	x.driver = migration.NewDriver(x.machines, x.hostMemory, options.Meter)
	x.driver.Expect(options.PeakBytes)
	for i := range x.endBytes {
		x.endBytes[i] = make([]int64, 1+len(x.machines))
	}
	var launches []*machine.Launch
	for i := range x.machines {
		x.devices = append(x.devices, &device{machine: &x.machines[i], isPaged: migration.Pages(&x.machines[i])})
		launches = append(launches, &x.machines[i].Launch)
	}
	runEnd := new(time.Duration)
	for range max(1, options.Processes) {
		x.clocks = append(x.clocks, newClock(launches, totals, runEnd))
	}
	x.clock = x.clocks[0]
	return x
}

// Now returns the time of the process in hand. It leaves out the rounds that Totals.RepeatSince has added.
func (x *Executor) Now() time.Duration { return x.clock.now }

// Totals returns what the operations have cost so far.
func (x *Executor) Totals() *Totals { return x.totals }

// Overflows reports whether a time or a count has grown past what the executor can represent.
func (x *Executor) Overflows() bool { return x.clock.overflows() || x.totals.overflows() }

// DeviceCount returns how many devices the machine has.
func (x *Executor) DeviceCount() int { return len(x.devices) }

// DeviceMemory returns the bytes in use on a device, and its capacity.
func (x *Executor) DeviceMemory(device int) (used, capacity int64) {
	d := x.devices[device]
	return x.driver.DeviceBytes(device), d.machine.Device.Memory
}

// LastJob returns the schedule of the latest kernel, copy or prefetch, and the parts of its time.
func (x *Executor) LastJob() (start, end time.Duration, parts result.Breakdown) {
	j := x.clock.submitted
	return j.start, j.end, j.parts
}

// Thrashed reports whether the driver has had to mitigate thrashing.
func (x *Executor) Thrashed() bool { return x.driver.Thrashed() }

// recordedOn returns the device that the trace's times for a device belong to.
func (x *Executor) recordedOn(device int) *machine.Machine {
	return &x.recordedDevices[min(device, len(x.recordedDevices)-1)]
}

// Directive implements op.Executor.
func (x *Executor) Directive(construct op.Directive) {
	m := x.devices[construct.Device].machine
	cost := time.Duration(construct.Items) * m.OpenMP.Item
	if construct.Target {
		cost += m.OpenMP.Launch
	}
	if construct.AllocatesTable {
		cost += 2 * m.Allocation.Small // It is freed too.
	}
	if construct.CopiesTable {
		cost += m.Launch.Submit + m.Link.H2DLatency
	}
	x.clock.spend(result.Launch, cost)
}

// EventRecord implements op.Executor.
func (x *Executor) EventRecord(stream op.Stream, event op.Event) { x.clock.recordEvent(stream, event) }

// StreamWaitEvent implements op.Executor.
func (x *Executor) StreamWaitEvent(stream op.Stream, event op.Event) {
	x.clock.waitForEvent(stream, event)
}

// Synchronize implements op.Executor.
func (x *Executor) Synchronize(stream op.Stream) { x.clock.synchronize(stream) }
