package migration

import (
	"math/bits"

	"github.com/usmsim/usmsim/model/op"
)

// The prefetcher rounds every fault to a big page, so most blocks move in whole big pages. The masks of such a block
// fit a few bytes, and share a cache line with all else that a fault needs of it. The fast path for sparse faults puts
// blocks into that form. Whatever else uses a block's masks while faults are being served must call refine first, or
// ask the block, as faulting does. No block is coarse once they have been served.

// bigPagesPerBlock is the bits of a bigPages.
const bigPagesPerBlock = op.Block / bigPage

// bigPages is a set of the big pages of one block.
type bigPages uint32

func (set bigPages) count() int { return bits.OnesCount32(uint32(set)) }

// runStarts returns the members that begin a run of adjacent ones.
func (set bigPages) runStarts() bigPages { return set &^ (set << 1) }

// coarseMasks take the place of a block's masks. Each page is resident on the host, on the device that is being
// served or nowhere, and is mapped on no other processor than that.
type coarseMasks struct {
	onHost     bigPages
	hostMapped bigPages
	onDevice   bigPages // These are mapped there too.
}

// A blockForm says which of a block's two sets of masks holds.
type blockForm uint8

const (
	fine blockForm = iota
	coarse
	// refined is fine again, but still among the driver's coarsened blocks.
	refined
)

// coarsen puts a block into the coarse form if it can, and reports whether it is in that.
func (d *Driver) coarsen(b *block) bool { return b.form == coarse || d.coarsenFine(b) }

func (d *Driver) coarsenFine(b *block) bool {
	g := d.gpu
	r := b.owner
	isPlain := b.servedByPagesAlone(g.rulesFor(r)) && b.allocated == &d.wholeBlock && !r.isSystem && !r.hostReserved
	if !isPlain || b.isOnDevicesBut(g.id) {
		return false
	}
	onDevice := b.on(g.id)
	var c coarseMasks
	isInBigPages := d.toBigPages(&c.onHost, &b.pages[host].resident) &&
		d.toBigPages(&c.hostMapped, &b.pages[host].mapped) &&
		d.toBigPages(&c.onDevice, &onDevice.resident)
	if !isInBigPages || onDevice.mapped != onDevice.resident || c.hostMapped&^c.onHost != 0 || c.onHost&c.onDevice != 0 {
		return false
	}
	if b.form == fine {
		d.sparse.coarsened = append(d.sparse.coarsened, b)
	}
	b.form = coarse
	b.coarse = c
	return true
}

// isOnDevicesBut reports whether any device but one has a page of the block resident or mapped.
func (b *block) isOnDevicesBut(except processor) bool {
	for device := firstDevice; device < b.processors(); device++ {
		if device != except && *b.on(device) != noPageState {
			return true
		}
	}
	return false
}

// refine brings a block's own masks up to date.
func (d *Driver) refine(b *block) {
	if b.form != coarse {
		return
	}
	b.form = refined
	b.pages[host].resident = d.fromBigPages(b.coarse.onHost)
	b.pages[host].mapped = d.fromBigPages(b.coarse.hostMapped)
	onDevice := b.edit(d.gpu.id)
	onDevice.resident = d.fromBigPages(b.coarse.onDevice)
	onDevice.mapped = onDevice.resident
}

func (d *Driver) refineAll() {
	for _, b := range d.sparse.coarsened {
		d.refine(b)
		b.form = fine
	}
	clear(d.sparse.coarsened)
	d.sparse.coarsened = d.sparse.coarsened[:0]
}

// toBigPages sets an empty set to the big pages of a mask, and reports whether the mask has all of each.
func (d *Driver) toBigPages(set *bigPages, pages *mask) bool {
	if *pages == d.wholeBlock {
		*set = ^bigPages(0)
		return true
	}
	tree := &d.gpu.managedRules.tree
	for word, some := range pages {
		if tree.roundToBigPages(some) != some {
			return false
		}
		for lasts := some & tree.lastOfEachBig; lasts != 0; lasts &= lasts - 1 {
			*set |= 1 << ((word*64 + bits.TrailingZeros64(lasts)) >> d.bigShift)
		}
	}
	return true
}

func (d *Driver) fromBigPages(set bigPages) mask {
	// A set is nearly empty or nearly full, so this lists the fewer of its members and its gaps.
	var pages mask
	if set.count() > int(bigPagesPerBlock)/2 {
		pages = d.wholeBlock
		set = ^set
	}
	firstBigPage := rangeWord(0, 0, 1<<d.bigShift)
	for ; set != 0; set &= set - 1 {
		page := bits.TrailingZeros32(uint32(set)) << d.bigShift
		pages[page/64] ^= firstBigPage << (page % 64)
	}
	return pages
}

// A coarseTree is a prefetchTree for coarse blocks. Its threshold must be below 100, so that a big page passes.
type coarseTree struct {
	threshold int
	// inByte has what climb returns within the first eight big pages, by those that are occupied and the one that
	// faulted. It has 0 where that has not been asked yet.
	inByte [256][8]uint8
}

// widen returns the largest node around a faulted big page that passes the threshold. The occupied ones include that.
func (t *coarseTree) widen(big uint32, occupied bigPages) bigPages {
	// Nodes of more than a byte fail for sure if the whole block has too few pages for the smallest.
	if 100*occupied.count() > 16*t.threshold {
		return t.climb(big, occupied, uint32(bigPagesPerBlock))
	}
	first := big & 24
	inByte := uint8(occupied >> first)
	known := &t.inByte[inByte][big&7]
	if *known == 0 {
		*known = uint8(t.climb(big&7, bigPages(inByte), 8))
	}
	return bigPages(*known) << first
}

// climb is widen among the nodes of up to some width.
func (t *coarseTree) climb(big uint32, occupied bigPages, maxWidth uint32) (widest bigPages) {
	for width := uint32(1); width <= maxWidth; width *= 2 {
		node := ^bigPages(0) >> (32 - width) << (big &^ (width - 1))
		if 100*(occupied&node).count() > t.threshold*int(width) {
			widest = node
		}
	}
	return widest
}
