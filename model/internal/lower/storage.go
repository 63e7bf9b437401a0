package lower

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// The runtimes' thresholds, from libgomp's target.c and from libomptarget's
// MemoryManager.h and omptarget.cpp.
const (
	gccMergedItem    = 32 * units.KiB // Items up to this size are copied together,
	gccMergedGap     = 4 * units.KiB  // if less than this lies between them.
	llvmMinThreshold = 8 * units.KiB  // Of the freed blocks that are kept, on a device that asks for no more.
	llvmPacked       = units.KiB      // Firstprivate items up to this size share a block and a copy.
	itemAlignment    = 16
)

// A deviceCopy is part of some data in device memory: a mapped section, or a kernel's firstprivate item.
type deviceCopy struct {
	data      *data      `state:"constant"`
	span      spans.Span `state:"derived"` // Within the data.
	isPrivate bool       `state:"constant"`

	block  *block // Nil until its construct has allocated.
	offset int64  // Within the block.
}

func (c *deviceCopy) rangeOf(part spans.Span) op.Range {
	return op.Range{Allocation: c.block.allocation, Span: part.Shift(c.offset - c.span.Start)}
}

// A block is a device allocation that holds the copies of one or more items.
type block struct {
	allocation *op.Allocation
	request    op.Allocation `state:"scratch"` // It is the allocation, unless that comes from a pool.
	users      int           `state:"derived"`
	pooling    pooling       `state:"constant"`
}

func (b *block) isFromPool() bool { return b.allocation != &b.request }

// An upload is a copy to the device that waits for its target's block.
type upload struct {
	source orderedUse
	target *deviceCopy
	span   spans.Span
}

// allocateAndUpload gives a construct's new copies their memory, and makes its transfers to the device.
func (c *construct) allocateAndUpload() error {
	var packed []*deviceCopy
	for _, fresh := range c.fresh {
		if c.canPack(fresh, packed) {
			packed = append(packed, fresh)
		} else if err := c.allocateBlock(fresh); err != nil {
			return err
		}
	}
	if len(packed) > 0 {
		if err := c.allocateBlock(packed...); err != nil {
			return err
		}
		// A pool stands for items that the program keeps mapped, which leaves the table on its own.
		c.tableSharesAllocation = !packed[0].block.isFromPool()
	}

	var last op.Range // The latest transfer that another may join.
	for i := range c.uploads {
		u := &c.uploads[i]
		target := u.target.rangeOf(u.span)
		canJoin := target.Len() <= gccMergedItem && len(packed) > 0 && u.target.block == packed[0].block
		stream := c.stream
		stream.Joined = canJoin && last.Allocation != nil && target.Start-last.End < gccMergedGap
		if canJoin {
			last = target
			c.tableSharesCopy = c.tableSharesCopy || c.tableSharesAllocation && target.Start < gccMergedGap
		}
		err := c.lowerer.transfer(u.source, orderedUse{bytes: target, location: unorderedLocation}, stream)
		if err != nil {
			return err
		}
	}
	return nil
}

// canPack reports whether a new copy shares one block with others. GCC makes one allocation
// for a whole target or target data construct, and LLVM one for a kernel's small firstprivate items.
func (c *construct) canPack(fresh *deviceCopy, packed []*deviceCopy) bool {
	packs := c.rules.Kind == traces.Begin
	if c.rules.Runtime != traces.GCC {
		packs = fresh.isPrivate && fresh.span.Len() <= llvmPacked
	}
	// A location, or another kind of memory, needs an allocation of its own.
	isSameMemory := len(packed) == 0 || packed[0].data.plan.deviceMemory() == fresh.data.plan.deviceMemory()
	return packs && isSameMemory && fresh.data.usage.DeviceLocation == nil
}

// allocateBlock gives some copies one allocation.
func (c *construct) allocateBlock(copies ...*deviceCopy) (err error) {
	// The block is charged to its largest item, which is what makes it dear.
	d := slices.MaxFunc(copies, func(a, b *deviceCopy) int { return cmp.Compare(a.span.Len(), b.span.Len()) }).data
	b := &block{users: len(copies)}
	request := &b.request
	request.Buffer = d.name()
	request.Site = d.usage.Buffer.Site
	request.Memory = d.plan.deviceMemory()
	request.Device = c.stream.Device
	if request.Memory == traces.Device {
		request.Location = d.usage.DeviceLocation
	}
	for _, each := range copies {
		each.block = b
		each.offset = op.RoundUp(request.Bytes, itemAlignment)
		request.Bytes = each.offset + each.span.Len()
	}
	l := c.lowerer
	b.pooling = l.runtimePooling(request)
	b.allocation, _, err = l.memory.allocate(request, b.pooling)
	return err
}

// runtimePooling says what the runtime does with a block when its last item is unmapped. NVIDIA's keeps
// every block, unless NV_ACC_MEM_MANAGE=0. libgomp keeps none.
func (l *Lowerer) runtimePooling(request *op.Allocation) pooling {
	threshold := l.devices.all[request.Device].OpenMP.PoolThreshold
	switch runtime := l.options.Runtime; {
	case l.options.Pool, runtime == traces.NVHPC:
		return bestFit
	case runtime == traces.LLVM && request.Bytes <= threshold:
		return sameSize
	default:
		return notPooled
	}
}

// programPooling says what becomes of the memory that the program itself frees.
func (l *Lowerer) programPooling() pooling {
	if l.options.Pool {
		return bestFit
	}
	return notPooled
}

// vacate frees a copy's block with the last of its items.
func (l *Lowerer) vacate(c *deviceCopy) {
	c.block.users--
	if c.block.users == 0 {
		l.memory.free(c.block.allocation, residency{}, c.block.pooling)
	}
}
