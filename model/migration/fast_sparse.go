package migration

import (
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
)

// This is the fast path for GPU faults that are few in their block and lie apart, as those of random and widely strided
// accesses do. It does what nvidia.serve and Driver.evict do, for blocks in the form of fast_compact.go. With
// a prefetch threshold of 100 pages move one by one, so those faults take the general path.

// sparsePath is the working memory of the fast path.
type sparsePath struct {
	compacted []*block
	served    int64 // The faults that it has served. Only tests read this.
}

// A sparseService serves consecutive sparse faults of one region. It looks the rules up once, and adds the time and the
// transfers to the totals only at its end.
type sparseService struct {
	driver *Driver
	gpu    *gpu
	region *Region
	walk   int32 // One that goes to it.
	rules  *pagingRules
	// evictsInPlace means that each new chunk takes one eviction, and that this maps nothing over the link.
	evictsInPlace bool

	// These are the times of pipeline.go. An eviction holds all copy engines.
	thread       time.Duration
	inwardEngine time.Duration
	otherEngines time.Duration
	evictedUntil time.Duration // The end of the latest eviction, or 0.
	evicting     time.Duration // How far evictions have moved the service's end on.

	inward        linkUse
	outward       linkUse
	peakHostPages int // The most by which the outward pages have exceeded the inward ones.
}

// A linkUse adds up the copies in one direction.
type linkUse struct {
	pages     int
	transfers int
	busy      time.Duration
}

// add returns how long some copies hold their engine.
func (u *linkUse) add(pages, transfers int, pagePicos int64, perTransfer time.Duration) time.Duration {
	onLink := time.Duration(uint64(pages) * uint64(pagePicos) / 1000)
	u.pages += pages
	u.transfers += transfers
	u.busy += onLink
	return time.Duration(transfers)*perTransfer + onLink
}

// maxSparseFaults is how many faults of one block the fast path takes.
const maxSparseFaults = 4

func (f *fault) isOnePage() bool { return f.pages&(f.pages-1) == 0 }

// sparseFaults returns how many of some sorted faults are in the block of the first. It returns 0 unless those are
// few, of one walk and one page each, and none of the pages is next to another.
func sparseFaults(faults []fault) int {
	first := &faults[0]
	if !first.isOnePage() {
		return 0
	}
	count := 1
	for ; count < len(faults) && faults[count].key == first.key; count++ {
		f := &faults[count]
		if count == maxSparseFaults || f.walk != first.walk || !f.isOnePage() {
			return 0
		}
		for i := range count {
			if distance := int(f.page) - int(faults[i].page); -1 <= distance && distance <= 1 {
				return 0
			}
		}
	}
	return count
}

// serveSparseFaults serves the first of some faults of the batch, as many as it can. It returns how many those are.
func (d *Driver) serveSparseFaults(by processor, faults []fault) (served int) {
	if by == host || sparseFaults(faults) == 0 || !d.meter.Shortcuts() || d.dense.recording != nil {
		return 0
	}
	g := d.gpu
	r := d.walks[faults[0].walk].region
	rules := g.rulesFor(r)
	paysNoFirstUse := g.hasHadChunk && r.hadChunkOn.has(by)
	if !rules.overlapsCopies || rules.tree.threshold >= 100 || !paysNoFirstUse || r.seenMigrating {
		return 0
	}
	if g.compactTree == nil {
		g.compactTree = &compactTree{threshold: rules.tree.threshold}
	}
	free := g.machine.Device.Memory - g.bytes
	isFull := 0 <= free && free < op.Block && g.unused.first() == nil
	s := sparseService{
		driver:        d,
		gpu:           g,
		region:        r,
		walk:          faults[0].walk,
		rules:         rules,
		evictsInPlace: isFull && !rules.hasAccessCounters,
		thread:        d.thread,
		inwardEngine:  g.engines.fromHost,
		otherEngines:  max(g.engines.toHost, g.engines.toPeer),
	}
	for served < len(faults) {
		count := sparseFaults(faults[served:])
		if count == 0 || !s.serve(faults[served:][:count]) {
			break
		}
		served += count
		d.meter.Spend(serviceSteps)
	}
	s.settle()
	d.sparse.served += int64(served)
	return served
}

// serve serves the faults of one block, and reports whether it could. If not, it has changed nothing but the form of
// some blocks.
func (s *sparseService) serve(faults []fault) bool {
	d := s.driver
	g := s.gpu
	if walk := faults[0].walk; walk != s.walk && d.walks[walk].region != s.region {
		return false
	}
	b := s.region.blocks[faults[0].key-s.region.key]
	if !d.compact(b) {
		return false
	}
	work := g.prices.block
	c := b.chunkOn(g.id)
	if c.bigPages > 0 {
		c.leaveList()
	} else {
		victim := g.used.head.next
		if !s.evictsInPlace || victim.block == nil || !d.compact(victim.block) {
			return false
		}
		s.thread += work
		s.evict(victim)
		c.bigPages = uint8(bigPagesPerBlock)
		c.block = b
		work = g.prices.chunk
	}
	c.isUnused = false
	g.used.push(c)

	shift := uint32(d.bigShift & 31)
	masks := &b.compact
	occupied := masks.onDevice
	for i := range faults {
		occupied |= 1 << (faults[i].page >> shift & 31)
	}
	var pages bigPages
	for i := range faults {
		pages |= g.compactTree.widen(faults[i].page>>shift, occupied)
	}
	crossing := pages & masks.onHost
	if fresh := pages &^ (masks.onDevice | crossing); fresh != 0 {
		work += time.Duration(fresh.count()<<shift) * s.rules.freshDevicePageTime
	}
	if unmapped := crossing & masks.hostMapped; unmapped != 0 {
		masks.hostMapped &^= unmapped
		b.noteUnmapped(host)
		work += g.prices.unmap + time.Duration(unmapped.count()<<shift)*g.prices.unmapPage
	}
	masks.onHost &^= crossing
	masks.onDevice |= pages
	copied := crossing.count() << shift
	s.thread += work + time.Duration(copied)*s.rules.migratedPageTime
	if crossing == 0 {
		return true
	}

	transfers := crossing.runStarts().count()
	for i := range faults {
		transfers += crossing.bordersOf(faults[i].page, shift)
	}
	copying := s.inward.add(copied, transfers, g.prices.h2dPagePicos, g.prices.transfer)
	s.inwardEngine = max(s.inwardEngine, s.thread) + copying
	if s.rules.mitigatesThrashing && d.noteMove(b, g.id, s.now()) {
		s.settle() // The detector reads the driver's time.
		d.expand(b)
		d.countThrashingEvents(b, g.id, new(d.fromBigPages(crossing)))
	}
	return true
}

// bordersOf returns how many of a faulted page's two neighbours move with it, given the big pages that move. Each
// begins or ends another transfer, since demanded and prefetched pages go apart.
func (set bigPages) bordersOf(page, bigShift uint32) int {
	padded := uint64(set) << 1 // With a big page before the block, and one after it.
	page += 1 << bigShift
	if padded>>(page>>bigShift&63)&1 == 0 {
		return 0
	}
	return int(padded>>((page-1)>>bigShift&63)&1 + padded>>((page+1)>>bigShift&63)&1)
}

// now returns when all work so far is complete.
func (s *sparseService) now() time.Duration { return max(s.driver.now, s.thread, s.inwardEngine) }

// evict takes the chunk of a compact block.
func (s *sparseService) evict(c *chunk) {
	victim := c.block
	d := s.driver
	g := s.gpu
	leaving := victim.compact.onDevice
	victim.compact.onHost |= leaving
	victim.compact.onDevice = 0
	victim.hostBacked = true
	victim.noteUnmapped(g.id)
	c.leaveList()
	c.bigPages = 0

	before := s.now()
	pages := leaving.count() << (d.bigShift & 31)
	s.thread += g.prices.eviction + time.Duration(pages)*s.rules.migratedPageTime
	copying := s.outward.add(pages, leaving.runStarts().count(), g.prices.d2hPagePicos, g.prices.transfer)
	s.evictedUntil = max(s.thread, s.inwardEngine, s.otherEngines) + copying
	s.inwardEngine = s.evictedUntil
	took := max(s.evictedUntil-before, 0)
	s.evicting += took
	s.peakHostPages = max(s.peakHostPages, s.outward.pages-s.inward.pages)

	bytes := int64(pages) << (d.pageShift & 63)
	account := victim.owner.Account
	account.Breakdown[result.Eviction] += took
	account.EvictedBytes += bytes
	account.D2HBytes += bytes
}

// settle gives the driver the time and the transfers so far.
func (s *sparseService) settle() {
	d := s.driver
	g := s.gpu
	serving := s.now() - d.now - s.evicting
	d.cost.Parts[d.part] += serving
	s.region.Account.Breakdown[d.part] += serving
	d.cost.Parts[result.Eviction] += s.evicting
	d.load.work += s.thread - d.thread
	d.now = s.now()
	d.thread = s.thread
	d.counters.PeakDeviceBytes = max(d.counters.PeakDeviceBytes, g.takenBytes())

	heldUntil := s.evictedUntil
	if g.machine.Link.CopyEngines == 1 {
		heldUntil = s.inwardEngine
	}
	g.engines.fromHost = s.inwardEngine
	g.engines.toHost = max(g.engines.toHost, heldUntil)
	g.engines.toPeer = max(g.engines.toPeer, heldUntil)

	inBytes := func(pages int) int64 { return int64(pages) << d.pageShift }
	d.host.add(inBytes(s.peakHostPages))
	d.host.add(inBytes(s.outward.pages - s.inward.pages - s.peakHostPages))
	if s.outward.pages > 0 {
		d.counters.EvictedBytes += inBytes(s.outward.pages)
		d.counters.D2HBytes += inBytes(s.outward.pages)
		d.counters.D2HTransfers += int64(s.outward.transfers)
		d.cost.Traffic.Add(dma.Route{From: g.id, To: host}, s.outward.busy)
	}
	if s.inward.pages > 0 {
		route := dma.Route{From: host, To: g.id}
		route.Count(d.counters, s.region.Account, int64(s.inward.transfers), inBytes(s.inward.pages))
		d.cost.Traffic.Add(route, s.inward.busy)
	}
	s.evicting = 0
	s.inward = linkUse{}
	s.outward = linkUse{}
	s.peakHostPages = 0
}
