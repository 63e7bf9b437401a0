package migration

import (
	"iter"
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// A Span is the bytes from Start up to End, counted from the beginning of an allocation.
type Span = spans.Span

// A Region is one allocation that the driver pages: managed or system memory.
type Region struct {
	// Account is charged for the region's migrations.
	Account *result.Buffer `state:"derived"`

	start  int64 // Its first byte, counted from the beginning of blocks[0].
	bytes  int64
	blocks []*block // Nil until touched, but for the two ends.
	key    int64    // That of blocks[0].
	slab   *slab    `state:"derived"` // Nil unless it is packed with other small allocations.

	spareBlocks []block `state:"scratch"` // Allocated, but not yet in blocks.
	blocksMade  int     `state:"scratch"`

	// Its home is the device whose allocator gave it out, or else the first to use it. The rules of that
	// one apply to its allocation, and to what the CPU does.
	home  *gpu
	rules *pagingRules `state:"derived"`

	committedOn deviceSet // Those that have set memory aside for all of it.
	hadChunkOn  deviceSet // Those that have given it memory.

	// These summarise its blocks, so that a task need not look at each.
	wholeOn          processor     // The device that is known to have all of it, or nowhere.
	fullyMapped      [2]blockRange `state:"derived"` // By sideOf: blocks of which every page is mapped.
	fullyMappedBy    processor     `state:"derived"` // The device that the second of those is of.
	preferredDevices deviceSet     // Some of it may have one of these as its preferred location,
	prefersHost      bool          // or the host.
	readMostly       bool          // Some of it may have that advice.
	mayBeRemote      [2]bool       `state:"derived"` // By sideOf: some of it may be mapped over a link.

	isSystem       bool // It is not managed memory.
	isAlwaysMapped bool `state:"constant"` // Some processor has every page mapped that it can reach.
	staysOnHost    bool // Its pages are mapped where they are, whoever faults.
	seenMigrating  bool `state:"constant"` // Its accesses are what a real driver moved, heuristics included.
	hostReserved   bool // The caller accounts for its host memory, as a whole.

	notifiedBy         deviceSet // Those on which a block may have passed the access counters' threshold.
	extraNotifications int64     // How many the driver had time to serve beyond one batch.
}

// Allocate adds an allocation whose home is the device with some index, and returns its region and how
// long the call takes. Any allocation that is not managed is system memory. IDs must be small, and differ
// among live allocations. hostReserved says that the caller accounts for the allocation's host memory.
func (d *Driver) Allocate(
	a *op.Allocation, home int, account *result.Buffer, hostReserved bool,
) (*Region, time.Duration, error) {
	if err := d.checkSize(a); err != nil {
		return nil, 0, err
	}
	d.gpu = d.gpus[home]
	d.hostThreads = 1
	r := d.space.newRegion()
	r.Account = account
	r.bytes = a.Bytes
	r.home = d.gpu
	r.wholeOn = nowhere
	r.isSystem = a.Memory != traces.Managed
	r.hostReserved = hostReserved
	r.seenMigrating = a.SeenMigrating
	r.rules = r.home.rulesFor(r)
	for p := range d.processors() {
		r.isAlwaysMapped = r.isAlwaysMapped || d.alwaysMaps(r, p)
	}
	r.staysOnHost = r.home.machine.APU
	if r.rules.movesWhole {
		if err := r.home.commit(r, a.Buffer); err != nil {
			return nil, 0, err
		}
	}
	d.place(r, a)

	cost := d.gpu.machine.Allocation.Managed
	if a.Bytes < op.Small && r.blocks[0].users > 1 {
		cost = d.gpu.machine.Allocation.Small
	}
	if r.rules.populatedAtAllocation {
		d.Populate(r, spans.Of(0, a.Bytes))
		cost += d.firstTouchTime(int(a.Bytes >> d.pageShift))
	}
	return r, cost, d.host.checkPeak(a.Buffer)
}

// checkSize refuses an allocation that the machine cannot hold, or that the model cannot follow.
func (d *Driver) checkSize(a *op.Allocation) error {
	capacity := d.capacity()
	if a.Bytes > capacity {
		return op.Fail(result.OutOfMemory,
			"buffer %q of %s is larger than host and device memory together (%s); shrink it, or raise host.memory",
			a.Buffer, units.Bytes(a.Bytes), units.Bytes(capacity))
	}
	if d.space.bytes+a.Bytes > maxPagedBytes || d.tooLarge {
		return ErrTooLarge
	}
	return nil
}

// commit sets device memory aside for a region that will have to move there as a whole, unless it has some.
func (g *gpu) commit(r *Region, buffer string) error {
	if r.committedOn.has(g.id) {
		return nil
	}
	if err := g.checkFree(buffer, g.committedSize(r)); err != nil {
		return err
	}
	g.committedBytes += g.committedSize(r)
	r.committedOn.add(g.id)
	return nil
}

func (g *gpu) committedSize(r *Region) int64 {
	if r.rules.packsSmall && r.bytes < op.Small {
		return op.RoundUp(r.bytes, op.Alignment)
	}
	return op.RoundUp(r.bytes, bigPage)
}

// Free removes an allocation and returns how long that takes. Pages in a block that other allocations
// still share stay where they are.
func (d *Driver) Free(a *op.Allocation) time.Duration {
	r := d.space.remove(a.ID)
	d.gpu = r.home
	for device := range r.committedOn.all {
		g := d.gpuOf(device)
		g.committedBytes -= g.committedSize(r)
	}

	var cost time.Duration
	var releasedBlocks, releasedMemory, sharesBlocks bool
	for _, b := range r.blocks {
		if b == nil {
			continue
		}
		b.users--
		if b.users > 0 {
			sharesBlocks = true
			continue
		}
		releasedBlocks = true
		releasedMemory = releasedMemory || b.hasMemory()
		cost += d.releaseBlock(r, b)
	}
	isFreedByOS := r.rules.freedByOS
	if !sharesBlocks {
		d.space.recycle(r)
	}
	switch {
	case isFreedByOS:
		return 0
	case releasedMemory:
		return cost + d.gpu.prices.free
	case releasedBlocks:
		return d.gpu.machine.Allocation.Managed // There are only addresses to give back.
	}
	return d.gpu.machine.Allocation.Small
}

// hasMemory reports whether any processor has memory for a block.
func (b *block) hasMemory() bool {
	for _, c := range b.chunks {
		if c.bigPages > 0 {
			return true
		}
	}
	return b.hostBacked
}

// releaseBlock gives back a block's memory on all processors, and returns how long that takes.
func (d *Driver) releaseBlock(r *Region, b *block) time.Duration {
	var cost time.Duration
	if b.hostBacked {
		cost += d.gpu.prices.freeHostBlock + time.Duration(b.pages[host].mapped.count())*d.gpu.prices.freePage
	}
	if b.hasMemory() {
		cost += d.gpu.prices.freeBlock
	}
	if b.allocated != &d.wholeBlock {
		delete(d.space.endBlocks, b.key)
		d.space.freedEnds = append(d.space.freedEnds, b)
	}
	d.addHostBytes(r, -b.pages[host].resident.count()<<d.pageShift)
	for device := range b.chunks {
		d.gpuOf(device).freeChunk(b)
	}
	d.resetThrashing(b)
	return cost
}

// pagesOf returns the pages that some bytes lie in.
func (d *Driver) pagesOf(bytes spans.Span) (first, end int64) {
	return bytes.Start >> d.pageShift, (bytes.End-1)>>d.pageShift + 1
}

// maskOf returns the part of a region's pages first to end that lies in one of its blocks.
func (d *Driver) maskOf(blockIndex, first, end int64) mask {
	base := blockIndex << d.blockShift
	if first <= base && base+1<<d.blockShift <= end {
		return d.wholeBlock
	}
	return pageRange(int(max(first-base, 0)), int(min(end-base, 1<<d.blockShift)))
}

// blockAt returns a region's block, which it makes on first use.
func (d *Driver) blockAt(r *Region, blockIndex int64) *block {
	if r.blocks[blockIndex] == nil {
		d.makeBlock(r, blockIndex)
	}
	return r.blocks[blockIndex]
}

// maxBlocksAtOnce bounds how many blocks a region allocates together. Go aligns an array of more than
// 32 KiB to a page, which puts each mask of these blocks in a single cache line.
const maxBlocksAtOnce = 128

// makeBlock takes blocks from arrays of growing length, so that neighbours lie side by side in the
// simulator's memory, and a region that is barely touched stays small.
func (d *Driver) makeBlock(r *Region, blockIndex int64) {
	if len(r.spareBlocks) == 0 {
		r.spareBlocks = make([]block, min(r.blocksMade+1, len(r.blocks)-r.blocksMade, maxBlocksAtOnce))
	}
	b := &r.spareBlocks[0]
	r.spareBlocks = r.spareBlocks[1:]
	r.blocksMade++
	*b = block{key: r.key + blockIndex, allocated: &d.wholeBlock, owner: r}
	r.blocks[blockIndex] = b
}

// blocksOf yields the blocks of part of a region, each with its pages of that part. The region becomes
// the owner of each, so that it pays for what the caller does to a shared block.
func (d *Driver) blocksOf(r *Region, part spans.Span) iter.Seq2[*block, mask] {
	return func(yield func(*block, mask) bool) {
		if part.Len() == 0 {
			return
		}
		first, end := d.pagesOf(part.Shift(r.start))
		for blockIndex := first >> d.blockShift; blockIndex<<d.blockShift < end; blockIndex++ {
			d.meter.Spend(serviceSteps)
			b := d.blockAt(r, blockIndex)
			b.owner = r
			if !yield(b, d.maskOf(blockIndex, first, end)) {
				return
			}
		}
	}
}
