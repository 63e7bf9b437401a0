package migration

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/op"
)

// An addressSpace knows where each allocation lies. That decides which allocations share a block, and
// in which order a batch serves their blocks.
type addressSpace struct {
	regions []*Region // By allocation ID.
	bytes   int64     `state:"derived"` // Of all regions.

	// endBlocks has the first and last block of each region, by key. Only those can be shared.
	endBlocks       map[int64]*block `state:"derived"`
	endsMayBeRemote [2]bool          `state:"derived"` // By sideOf: there have been remote pages in one of them.

	// These are for reuse, since each map clause may allocate a region.
	freedEnds    []*block  `state:"scratch"`
	freedRegions []*Region `state:"scratch"`
}

// A slab is a block that small allocations of one device share. CUDA's user space is closed, so how it
// packs them is an assumption.
type slab struct {
	key   int64
	taken spans.Set `state:"derived"`
}

// A block's key is its address over the block size. Allocations without an address get keys above all
// real ones. Those depend only on their IDs, so that a loop finds them in the same place in each round.
const (
	firstSystemKey = 1 << 41 // The two kinds of memory never share a block.
	firstSlabKey   = 1 << 42
	firstOwnKey    = 1 << 43
	ownKeyShift    = 28 // Room for the blocks of any region that fits a machine.
)

// place adds a region to the address space, and gives it its blocks.
func (d *Driver) place(r *Region, a *op.Allocation) {
	extent := spans.Of(0, a.Bytes) // The bytes of its blocks that the driver may migrate.
	switch {
	case a.Address != nil && r.rules.sharesBlocks:
		r.key = *a.Address / op.Block
		if r.isSystem {
			r.key += firstSystemKey
		}
		r.start = *a.Address % op.Block
		extent = extent.Shift(r.start)
		if a.Bytes < bigPage && r.rules.packsSmall {
			// So small a buffer lies in a larger range of the driver's.
			extent = spans.Span{Start: extent.Start / bigPage * bigPage, End: op.RoundUp(extent.End, bigPage)}
		}
	case a.Bytes < op.Small && r.rules.packsSmall:
		d.space.pack(r)
		extent = spans.Of(0, op.Block)
	default:
		r.key = firstOwnKey + int64(a.ID)<<ownKeyShift
	}

	r.blocks = append(r.blocks, make([]*block, op.RoundUp(extent.End, op.Block)/op.Block)...)
	d.meter.Spend(int64(len(r.blocks)))
	d.joinEndBlock(r, 0, extent)
	if len(r.blocks) > 1 {
		d.joinEndBlock(r, int64(len(r.blocks)-1), extent)
	}

	for len(d.space.regions) <= a.ID {
		d.space.regions = append(d.space.regions, nil)
	}
	d.space.regions[a.ID] = r
	d.space.bytes += a.Bytes
}

// joinEndBlock gives a region the block at one of its ends, where other regions may lie too.
func (d *Driver) joinEndBlock(r *Region, blockIndex int64, extent spans.Span) {
	key := r.key + blockIndex
	b := d.space.endBlocks[key]
	if b == nil {
		b = d.space.newEndBlock()
		b.key = key
		d.space.endBlocks[key] = b
	}
	first, end := d.pagesOf(extent)
	pages := d.maskOf(blockIndex, first, end)
	b.allocated.include(&pages)
	b.owner = r
	b.users++
	r.blocks[blockIndex] = b
}

// newRegion returns a zero region, which may have room for its blocks.
func (s *addressSpace) newRegion() *Region {
	last := len(s.freedRegions) - 1
	if last < 0 {
		return new(Region)
	}
	r := s.freedRegions[last]
	s.freedRegions = s.freedRegions[:last]
	return r
}

// maxRecycledBlocks bounds the room for blocks that a small region may inherit, and then keep for its whole life.
const maxRecycledBlocks = 64

// recycle takes a region that no block has as its owner any more.
func (s *addressSpace) recycle(r *Region) {
	if cap(r.blocks) > maxRecycledBlocks {
		r.blocks = nil
	}
	clear(r.blocks)
	*r = Region{blocks: r.blocks[:0]}
	s.freedRegions = append(s.freedRegions, r)
}

// newEndBlock returns an empty block with a mask of allocated pages of its own.
func (s *addressSpace) newEndBlock() *block {
	last := len(s.freedEnds) - 1
	if last < 0 {
		return &block{allocated: new(mask)}
	}
	b := s.freedEnds[last]
	s.freedEnds = s.freedEnds[:last]
	allocated := b.allocated
	*allocated = mask{}
	*b = block{}
	b.allocated = allocated
	return b
}

// pack puts a small region into the first gap of its home's current slab that holds it, or else into a new slab.
func (s *addressSpace) pack(r *Region) {
	bytes := op.RoundUp(r.bytes, op.Alignment)
	if r.home.currentSlab != nil {
		for _, taken := range r.home.currentSlab.taken {
			if r.start+bytes <= taken.Start {
				break
			}
			r.start = taken.End
		}
	}
	if r.home.currentSlab == nil || r.start+bytes > op.Block {
		key := firstSlabKey + int64(len(s.endBlocks))
		for s.endBlocks[key] != nil {
			key++
		}
		r.home.currentSlab = &slab{key: key}
		r.start = 0
	}
	r.home.currentSlab.taken.Add(spans.Of(r.start, bytes))
	r.slab = r.home.currentSlab
	r.key = r.home.currentSlab.key
}

// remove takes out the region of an allocation, and returns it. The gap that it leaves in a slab is the
// next to be filled.
func (s *addressSpace) remove(id int) *Region {
	r := s.regions[id]
	s.regions[id] = nil
	s.bytes -= r.bytes
	if r.slab != nil {
		r.slab.taken.Remove(spans.Of(r.start, op.RoundUp(r.bytes, op.Alignment)))
		r.home.currentSlab = r.slab
		if len(r.slab.taken) == 0 {
			r.home.currentSlab = nil
		}
	}
	return r
}
