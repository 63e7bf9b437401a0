// Package op defines the few operations that a GPU driver offers. A policy lowers a trace's events
// to them, and an Executor carries them out. The model's executor prices each one, and
// model.Operations lists them as values of Call, for a back end to repeat on a real GPU.
package op

import (
	"cmp"
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// An Executor carries out operations. A *Failure among its errors is
// the program's own failure.
type Executor interface {
	// Allocate is malloc, cudaMalloc, cudaHostAlloc or cudaMallocManaged, and Free is its counterpart.
	Allocate(*Allocation) error
	Free(*Allocation)
	// Reuse says that a pool has handed the allocation to another buffer.
	Reuse(*Allocation)
	// Pin is cudaHostRegister, or with unset cudaHostUnregister.
	Pin(r Range, unset bool)
	// Copy is cudaMemcpy, or on a stream cudaMemcpyAsync.
	Copy(from, to Range, stream Stream) error
	// Prefetch is cudaMemPrefetchAsync.
	Prefetch(r Range, to traces.Processor, stream Stream) error
	// Advise is cudaMemAdvise.
	Advise(r Range, advice traces.Advice, unset bool, device int) error
	// Launch runs a kernel on a device.
	Launch(work *Work, stream Stream) error
	// Host runs host code.
	Host(work *Work) error
	// Fallback runs a kernel on the host, because no device can run it.
	Fallback(work *Work) error
	// Directive is the offload runtime's own work for one construct.
	Directive(Directive)
	// EventRecord names the latest work of a stream, and StreamWaitEvent makes a stream wait
	// for work so named. Under the zero Stream it is the host that waits.
	EventRecord(stream Stream, event Event)
	StreamWaitEvent(stream Stream, event Event)
	// Synchronize blocks the host for one stream or, under the zero Stream, for all.
	Synchronize(stream Stream)
}

// IsPageable reports whether memory is the host's ordinary kind, which no GPU allocator gave out.
func IsPageable(memory traces.Memory) bool {
	return memory == traces.Heap || memory == traces.Stack || memory == traces.Static
}

// An Allocation is one call to an allocator. Its address in memory identifies it.
type Allocation struct {
	Buffer string        // The trace's buffer that it is charged to.
	Site   string        `state:"constant"`
	Memory traces.Memory // Heap, Stack, Static, Pinned, Managed or Device.
	Bytes  int64
	// Address is where the trace puts it, if it says.
	Address  *int64
	Device   int  // Whose allocator it comes from.
	Location *int // The buffer_location that it asks for.
	// StreamOrdered means that it comes from the pool of cudaMallocAsync, which gives it back only when it is idle.
	StreamOrdered bool
	// SeenMigrating means that its accesses are the pages that a real driver moved, heuristics included.
	SeenMigrating bool
	// ID is small, and unique among the live allocations.
	ID int
}

// A Range is part of an allocation.
type Range struct {
	Allocation *Allocation
	spans.Span
}

// A Stream places an operation among the others. The zero Stream is
// synchronous: the operation follows all device work, and blocks the host.
type Stream struct {
	Device int
	Async  bool
	ID     int64 // The trace's number for it, if it is asynchronous.
	// Joined makes a copy part of the one before it, with no call or transfer of its own.
	Joined bool
	// Queued says that a copy was queued behind the kernel that has just ended, so that one wait serves both.
	Queued bool `state:"scratch"`
	// ThroughHost keeps a copy between devices off their peer link. No stream that is kept has it.
	ThroughHost bool `state:"scratch"`
}

// An Event names a point in a stream. The latest record of a name counts.
type Event struct {
	Name  string // One of the trace's ids.
	Added uint64 // Instead of that, the number of an event that a policy has added.
}

// Work is a kernel, or a stretch of host code.
type Work struct {
	Name     string
	Accesses []Access
	Threads  int64 // Zero fills the device, or is one thread on the host.
	Flops    float64
	Timing   *Timing

	BlockThreads int64               // Zero means traces.DefaultBlockThreads.
	Instructions traces.Instructions // Unless they are all zero, they take the place of Flops on a device.
	// PagesOnly means that a recorder saw which pages the kernel touched, but not how often.
	PagesOnly bool

	Teams    int64
	Parallel *traces.Parallel
	Runtime  traces.Runtime
}

// KernelName returns the name under which a kernel is reported, given its name in the trace.
func KernelName(name string) string { return cmp.Or(name, "kernel") }

// A Directive is one OpenMP construct.
type Directive struct {
	Device int
	Items  int  // Of its map clauses.
	Target bool // It launches a kernel.
	// These say that the table of the kernel's arguments needs a device allocation, or a copy, of its own.
	AllocatesTable bool
	CopiesTable    bool
}

// Timing is what the trace knows of how long some work takes.
type Timing struct {
	Resident *time.Duration // With all data local.
	Observed *time.Duration // With its stalls.
	// Recorded means that these belong to the machine that the trace was
	// recorded on, and not to whichever replays it.
	Recorded bool
	// Slack is how much longer than Resident the work may really take.
	Slack time.Duration
}
