package migration

import (
	"math/bits"

	"github.com/usmsim/usmsim/model/op"
)

// The prefetcher rounds every fault to a big page, so most blocks move in whole big pages. The masks of such a block
// fit a few bytes, and share a cache line with all else that a fault needs of it. The fast path for sparse faults puts
// blocks into that compact form. Whatever else uses a block's masks while faults are being served must call expand
// first, or test the block's form, as faulting does. No block is compact once they have been served.

// bigPagesPerBlock is the bits of a bigPages.
const bigPagesPerBlock = op.Block / bigPage

// bigPages is a set of the big pages of one block.
type bigPages uint32

func (set bigPages) count() int { return bits.OnesCount32(uint32(set)) }

// runStarts returns the members that begin a run of adjacent ones.
func (set bigPages) runStarts() bigPages { return set &^ (set << 1) }

// compactMasks take the place of a block's masks. Each page is resident on the host, on the device that is being
// served or nowhere, and is mapped on no other processor than that.
type compactMasks struct {
	onHost     bigPages
	hostMapped bigPages
	onDevice   bigPages // These are mapped there too.
}

// A blockForm says which of a block's two sets of masks holds.
type blockForm uint8

const (
	pageForm    blockForm = iota // Its masks of pages.
	compactForm                  // Its compactMasks.
	// expandedForm is pageForm again, for a block that is still in the driver's list of compacted ones.
	expandedForm
)

// compact puts a block into the compact form if it can, and reports whether it has that form.
func (d *Driver) compact(b *block) bool { return b.form == compactForm || d.compactPages(b) }

// compactPages is compact for a block in another form. It is apart so that the compiler inlines the test above.
func (d *Driver) compactPages(b *block) bool {
	g := d.gpu
	r := b.owner
	isPlain := b.servedByPagesAlone(g.rulesFor(r)) && b.allocated == &d.wholeBlock && !r.isSystem && !r.hostReserved
	if !isPlain || b.isOnDevicesBut(g.id) {
		return false
	}
	onDevice := b.on(g.id)
	var c compactMasks
	isInBigPages := d.toBigPages(&c.onHost, &b.pages[host].resident) &&
		d.toBigPages(&c.hostMapped, &b.pages[host].mapped) &&
		d.toBigPages(&c.onDevice, &onDevice.resident)
	if !isInBigPages || onDevice.mapped != onDevice.resident || c.hostMapped&^c.onHost != 0 || c.onHost&c.onDevice != 0 {
		return false
	}
	if b.form == pageForm {
		d.sparse.compacted = append(d.sparse.compacted, b)
	}
	b.form = compactForm
	b.compact = c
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

// expand brings a block's own masks up to date.
func (d *Driver) expand(b *block) {
	if b.form != compactForm {
		return
	}
	b.form = expandedForm
	b.pages[host].resident = d.fromBigPages(b.compact.onHost)
	b.pages[host].mapped = d.fromBigPages(b.compact.hostMapped)
	onDevice := b.edit(d.gpu.id)
	onDevice.resident = d.fromBigPages(b.compact.onDevice)
	onDevice.mapped = onDevice.resident
}

func (d *Driver) expandAll() {
	for _, b := range d.sparse.compacted {
		d.expand(b)
		b.form = pageForm
	}
	clear(d.sparse.compacted)
	d.sparse.compacted = d.sparse.compacted[:0]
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

// A compactTree is a prefetchTree for compact blocks. Its threshold must be below 100, so that a big page passes.
type compactTree struct {
	threshold int
	// inByte has what climb returns within the first eight big pages, by those that are occupied and the one that
	// faulted. It has 0 where that has not been asked yet.
	inByte [256][8]uint8
}

// widen returns the largest node around a faulted big page that passes the threshold. The occupied ones include that.
func (t *compactTree) widen(big uint32, occupied bigPages) bigPages {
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
func (t *compactTree) climb(big uint32, occupied bigPages, maxWidth uint32) (widest bigPages) {
	for width := uint32(1); width <= maxWidth; width *= 2 {
		node := ^bigPages(0) >> (32 - width) << (big &^ (width - 1))
		if 100*(occupied&node).count() > t.threshold*int(width) {
			widest = node
		}
	}
	return widest
}
