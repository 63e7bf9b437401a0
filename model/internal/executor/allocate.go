package executor

import (
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// An allocation is the executor's state of a live op.Allocation.
type allocation struct {
	request *op.Allocation
	account *result.Buffer `state:"derived"` // The totals of the buffer that it is charged to.
	// region is the driver's view of it. It is nil until some device needs it paged.
	region *migration.Region `state:"derived"`

	touched       spans.Set // The pages that have physical memory.
	pinned        spans.Set // The pages that Pin has locked.
	coarseGrained spans.Set // The bytes that have the coarse-grain advice.
	// firstTouchedOn has the APU whose memory holds each page that a kernel touched first, if APUs have peers.
	firstTouchedOn spans.Map[int]
	// spilledBytes is how much of the end of a device allocation lies in host memory.
	spilledBytes int64

	inBrk          bool // It lies in malloc's brk heap, and not in a mapping of its own.
	mayStayOnHost  bool // It is taken to migrate, but would not if it lay there.
	isMadeResident bool // Under WDDM, a kernel has used it.
}

func (x *Executor) allocationOf(r op.Range) *allocation { return x.allocations[r.Allocation.ID] }

// isRegistered reports whether a range is malloc memory that has been pinned in place.
func (x *Executor) isRegistered(r op.Range) bool { return x.allocationOf(r).pinned.Covers(r.Span) }

// backing returns the kind of memory that an allocation really is. Managed memory
// that no driver pages is pinned host memory.
func (x *Executor) backing(request *op.Allocation) traces.Memory {
	if request.Memory == traces.Managed && !x.devices[request.Device].isPaged {
		return traces.Pinned
	}
	return request.Memory
}

// spendAllocating blocks the host in an allocator, and charges the time to an allocation's buffer.
func (x *Executor) spendAllocating(a *allocation, d time.Duration) {
	a.account.Breakdown[result.Allocation] += d
	x.totals.Inputs.AddAllocating(a.request.Memory, d)
	x.clock.spend(result.Allocation, d)
}

// Allocate implements op.Executor.
func (x *Executor) Allocate(request *op.Allocation) error {
	d := x.devices[request.Device]
	a := x.newAllocation()
	a.request = request
	a.account = x.totals.buffer(request.Buffer, request.Site)
	a.inBrk = x.comesFromBrk(request)
	if err := d.checkLocation(request); err != nil {
		return err
	}
	cost, err := x.reserve(a)
	if err != nil {
		return err
	}
	if location, ok := locationOf(request, d.machine); ok {
		d.locationBytes[location] += request.Bytes
	}
	// Pinning populates every page, and malloc serves small requests from pages that it already has.
	recycled := op.IsPageable(request.Memory) && !op.HasFreshPages(request.Bytes)
	if recycled || x.backing(request) == traces.Pinned {
		a.touched.Add(x.wholePages(spans.Of(0, request.Bytes)))
	}
	for len(x.allocations) <= request.ID {
		x.allocations = append(x.allocations, nil)
	}
	x.allocations[request.ID] = a
	x.spendAllocating(a, cost)
	return nil
}

// newAllocation returns an empty allocation. It reuses a freed one, since each map clause may allocate.
func (x *Executor) newAllocation() *allocation {
	last := len(x.freed) - 1
	if last < 0 {
		return new(allocation)
	}
	a := x.freed[last]
	x.freed = x.freed[:last]
	return a
}

// reserve takes an allocation's memory from its allocator, and returns the time of that call.
func (x *Executor) reserve(a *allocation) (time.Duration, error) {
	request := a.request
	d := x.devices[request.Device]
	var cost time.Duration
	switch x.backing(request) {
	case traces.Managed:
		region, cost, err := x.driver.Allocate(request, request.Device, a.account, false)
		a.region = region
		return cost, err
	case traces.Device:
		err := x.reserveDevice(a, 1)
		return dma.DeviceAllocationTime(d.machine, request.Bytes), err
	case traces.Pinned:
		cost = dma.PinTime(d.machine, request.Bytes, request.Bytes)
	case traces.Heap:
		cost = d.machine.Allocation.Heap
	}
	return cost, x.hostMemory.Reserve(request.Buffer, request.Bytes)
}

// reserveDevice takes (sign 1) or gives back (sign -1) the blocks of a device allocation. A large
// allocation has whole blocks, and the small ones are packed into blocks that they share.
func (x *Executor) reserveDevice(a *allocation, sign int64) error {
	request := a.request
	d := x.devices[request.Device]
	bytes := sign * op.RoundUp(request.Bytes, op.Block)
	smallBytes := d.smallBytes
	if request.Bytes < op.Small {
		smallBytes += sign * op.RoundUp(request.Bytes, op.Alignment)
		bytes = op.RoundUp(smallBytes, op.Block) - op.RoundUp(d.smallBytes, op.Block)
	}
	if d.machine.UsesWDDM() && d.machine.WDDM.Spills {
		onHost, err := x.spill(a, sign, bytes)
		if err != nil {
			return err
		}
		bytes -= onHost
	}
	evictions, err := x.driver.ReserveDevice(x.clock.now, request.Device, request.Buffer, bytes)
	if err != nil {
		return err
	}
	d.smallBytes = smallBytes
	x.clock.spendAll(&evictions.Parts)
	return nil
}

// Free implements op.Executor.
func (x *Executor) Free(request *op.Allocation) {
	a := x.allocations[request.ID]
	d := x.devices[request.Device]
	if !op.IsPageable(request.Memory) && !request.StreamOrdered {
		// cudaFree and cudaFreeHost first wait for the device.
		x.clock.synchronize(op.Stream{})
	}
	if a.region != nil {
		x.spendAllocating(a, x.driver.Free(request))
	}
	memory := x.backing(request)
	switch memory {
	case traces.Device:
		_ = x.reserveDevice(a, -1) // Giving memory back cannot fail.
		x.spendAllocating(a, dma.DeviceFreeTime(d.machine, request.Bytes))
	case traces.Pinned:
		x.spendAllocating(a, dma.UnpinTime(d.machine, request.Bytes))
	case traces.Heap:
		x.spendAllocating(a, d.machine.Allocation.Heap)
		x.raiseMmapThreshold(a)
		if op.HasFreshPages(request.Bytes) {
			// The pages go back to the operating system.
			x.spendAllocating(a, dma.Time(a.touched.Len(), d.machine.Host.ReleaseBandwidth))
		}
	}
	if memory != traces.Managed && memory != traces.Device {
		_ = x.hostMemory.Reserve(request.Buffer, -request.Bytes)
	}
	if location, ok := locationOf(request, d.machine); ok {
		d.locationBytes[location] -= request.Bytes
	}
	x.allocations[request.ID] = nil
	*a = allocation{}
	x.freed = append(x.freed, a)
}

// Reuse implements op.Executor. A pool's allocation costs as much as a malloc.
func (x *Executor) Reuse(request *op.Allocation) {
	a := x.allocations[request.ID]
	a.account = x.totals.buffer(request.Buffer, request.Site)
	if a.region != nil {
		a.region.Account = a.account
	}
	x.spendAllocating(a, x.machine.Allocation.Heap)
}

// Pin implements op.Executor. Only the pages whose state changes cost time.
func (x *Executor) Pin(r op.Range, unset bool) {
	a := x.allocationOf(r)
	pages := x.wholePages(r.Span)
	alreadyPinned := a.pinned.LenWithin(pages)
	if unset {
		a.pinned.Remove(pages)
		x.spendAllocating(a, dma.UnpinTime(x.machine, alreadyPinned))
		return
	}
	a.pinned.Add(pages)
	freshBytes := x.touch(r)
	x.spendAllocating(a, dma.PinTime(x.machine, pages.Len()-alreadyPinned, freshBytes))
}
