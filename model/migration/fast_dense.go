package migration

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/model/op"
)

const (
	maxTransitions = 4  // Dense walks repeat one transition, or alternate among a few.
	maxStepBlocks  = 64 // A step over more blocks is not worth comparing.
	stepsAhead     = 16 // How many steps' blocks are read into the cache together.
)

// A denseMemo is the fast path for long sequential accesses. It cuts a task's progress into steps of one
// block's length, and memoises them.
//
// What happens in a step depends only on the masks of the blocks that the window passes over, and on each
// walk's offset. Where those equal an earlier step's, that step's movements are charged again and its
// final masks are copied, without finding or serving any fault. Chunks, eviction and time are not
// memoised: they follow from the movements, as they do without the fast path.
type denseMemo struct {
	sink uint64 // It keeps the compiler from dropping the reads that warm the cache.

	transitions []*blockTransition // The latest first.
	recording   *blockTransition   // Not nil while the driver works through a step that is new.

	// The latest step that was looked at.
	start   int64 // The progress at which it starts.
	end     int64
	visit   uint32 // It counts those steps, and marks their blocks.
	blocks  []blockRef
	offsets []walkOffset
}

// A blockRef names a block that may not exist yet.
type blockRef struct {
	region *Region
	index  int64
}

func (r blockRef) block() *block { return r.region.blocks[r.index] }

// A walkOffset is where a walk is at the start of a step.
type walkOffset struct {
	finished bool
	inBlock  int64 // Bytes from the start of a block.
	ahead    int64 // How far beyond the start its touches are already made.
}

// A blockTransition is the record of one step.
type blockTransition struct {
	offsets  []walkOffset
	before   []pageState // For each of the step's blocks, those of every processor.
	changes  []maskChange
	done     []int64 // For each walk, how far beyond the step's start its touches are made at the end.
	services []recordedService
}

// A maskChange is what a step leaves one processor with in one block, where that is not what it had.
type maskChange struct {
	block     int // An index into the step's blocks.
	processor processor
	after     pageState
	unmaps    bool // The processor loses some mapping.
}

// A recordedService is the service of one block.
type recordedService struct {
	block    int // An index into the step's blocks; -1 until the movement is recorded.
	movement movement

	// These are set if the service is the first of a batch.
	batchCause    *Region
	batchProgress int64 // From the start of the step.
	batchEntries  int64
}

// reset forgets the transitions, which hold for one task only.
func (memo *denseMemo) reset() {
	memo.transitions = memo.transitions[:0]
	memo.recording = nil
	memo.end = 0
}

// replayDenseSteps is told the progress of the next fault. If that is the first of a step, it replays as
// many steps as it knows, and returns the progress at which they end. If it can memoise the step after
// those, it starts to record it.
func (d *Driver) replayDenseSteps(progress int64, by processor) (reached int64) {
	memo := &d.dense
	if progress < memo.end || !d.meter.Shortcuts() {
		return progress
	}
	d.finishRecording()
	for memo.start = progress / op.Block * op.Block; ; memo.start += op.Block {
		memo.end = memo.start + op.Block
		if !d.collectStep(by) || !d.stepIsSelfContained(by) {
			return memo.start
		}
		known := slices.IndexFunc(memo.transitions, d.stepMatches)
		if known < 0 {
			memo.recording = &blockTransition{offsets: slices.Clone(memo.offsets), before: d.copyStepMasks()}
			return memo.start
		}
		d.replayTransition(memo.transitions[known], by)
		if memo.visit%stepsAhead == 0 {
			d.warmStepsAhead()
		}
	}
}

// warmStepsAhead reads the blocks that the next steps will use, and those that they are likely to evict, into the
// cache of the simulator's own CPU. Read together, their misses overlap. It changes no state.
func (d *Driver) warmStepsAhead() {
	warmAfter := func(r *Region, index int64) {
		var sum uint64
		for _, b := range r.blocks[index:min(index+1+stepsAhead, int64(len(r.blocks)))] {
			if b != nil {
				sum += b.readEachCacheLine()
			}
		}
		d.dense.sink = sum
	}
	for _, ref := range d.dense.blocks {
		warmAfter(ref.region, ref.index)
	}
	// Blocks that came in order of address leave in that order.
	victim := d.gpu.used.head.next
	for i := 0; i < len(d.walks) && victim.block != nil; i++ {
		if b := victim.block; b.users == 0 {
			warmAfter(b.owner, b.key-b.owner.key)
		}
		victim = victim.next
	}
}

// collectStep lists the blocks and offsets of the current step. It fails unless every walk is sequential
// there, and advances at the same rate.
func (d *Driver) collectStep(by processor) bool {
	memo := &d.dense
	memo.blocks = memo.blocks[:0]
	memo.offsets = memo.offsets[:0]
	for i := range d.walks {
		w := &d.walks[i]
		if w.done == w.total {
			memo.offsets = append(memo.offsets, walkOffset{finished: true})
			continue
		}
		inPass := memo.start % w.pass
		reach := op.Block + w.window
		isSequential := !w.hasGaps && w.gridStride == 0 && w.perThread == 0
		// A service reaches to the end of the block in which the window ends.
		staysInPass := inPass+reach+op.Block <= w.pass
		if !isSequential || !staysInPass || w.total != d.clock.length {
			return false
		}
		if w.region.seenMigrating && inPass < op.Block {
			return false // The prefetcher stops at the start of the range, which the masks do not show.
		}
		if !w.rules.allowsFastPaths || w.region.isAlwaysMapped || d.mayHaveRemote(w.region, by) {
			return false
		}

		address := w.base + inPass
		memo.offsets = append(memo.offsets, walkOffset{inBlock: address % op.Block, ahead: max(0, w.done-memo.start)})
		for index := address / op.Block; index*op.Block < address+reach; index++ {
			if len(memo.blocks) == maxStepBlocks {
				return false
			}
			memo.blocks = append(memo.blocks, blockRef{region: w.region, index: index})
		}
	}
	d.meter.Spend(int64(len(memo.blocks)))
	return true
}

// stepIsSelfContained reports whether the masks of the current step's blocks alone decide what happens
// to them.
func (d *Driver) stepIsSelfContained(by processor) bool {
	memo := &d.dense
	memo.visit++
	var neededBytes int64 // Device memory that the blocks may take.
	for _, ref := range memo.blocks {
		b := ref.block()
		if by != host && (b == nil || b.chunkOn(by).bigPages == 0) {
			neededBytes += op.Block
		}
		if b == nil {
			continue
		}
		d.expand(b)
		b.memoVisit = memo.visit
		mayThrash := b.moved && processor(b.movedTo) != by && d.now-b.movedAt <= d.maxLapse
		if b.users > 0 || !b.servedByPagesAlone(d.rulesOf(ref.region, by)) || mayThrash {
			return false
		}
	}
	return by == host || d.evictsOutsideStep(neededBytes)
}

// evictsOutsideStep reports whether some bytes can be had without evicting a block of the current step.
func (d *Driver) evictsOutsideStep(bytes int64) bool {
	g := d.gpu
	bytes -= g.machine.Device.Memory - g.bytes
	for _, list := range [2]*evictionList{&g.unused, &g.used} {
		for c := range list.chunks {
			if bytes <= 0 || c.block.memoVisit == d.dense.visit {
				return bytes <= 0
			}
			bytes -= c.bytes()
		}
	}
	return bytes <= 0
}

// untouchedBlock stands for a block that does not exist yet. It is never written.
var untouchedBlock block

// stepMatches reports whether the current step starts as a recorded one did.
func (d *Driver) stepMatches(t *blockTransition) bool {
	if !slices.Equal(t.offsets, d.dense.offsets) {
		return false
	}
	before := t.before
	for _, ref := range d.dense.blocks {
		b := cmp.Or(ref.block(), &untouchedBlock)
		if b.pages != [2]pageState(before) {
			return false
		}
		for p := firstDevice + 1; p < d.processors(); p++ {
			if *b.on(p) != before[p] {
				return false
			}
		}
		before = before[d.processors():]
	}
	return true
}

func (d *Driver) copyStepMasks() []pageState {
	masks := make([]pageState, 0, len(d.dense.blocks)*int(d.processors()))
	for _, ref := range d.dense.blocks {
		b := cmp.Or(ref.block(), &untouchedBlock)
		for p := range d.processors() {
			masks = append(masks, *b.on(p))
		}
	}
	return masks
}

// recordBatch is told of every batch that begins.
func (memo *denseMemo) recordBatch(cause *Region, progress, entries int64) {
	if t := memo.recording; t != nil {
		t.services = append(t.services, recordedService{
			block:         -1,
			batchCause:    cause,
			batchProgress: progress - memo.start,
			batchEntries:  entries,
		})
	}
}

// recordMovement is told of every movement that a fault causes.
func (memo *denseMemo) recordMovement(b *block, m *movement) {
	t := memo.recording
	if t == nil {
		return
	}
	if t.services[len(t.services)-1].block >= 0 {
		t.services = append(t.services, recordedService{})
	}
	service := &t.services[len(t.services)-1]
	service.block = slices.IndexFunc(memo.blocks, func(ref blockRef) bool { return ref.block() == b })
	service.movement = *m
	service.movement.copies = slices.Clone(m.copies)
}

func (d *Driver) finishRecording() {
	memo := &d.dense
	t := memo.recording
	memo.recording = nil
	if t == nil || len(t.services) == 0 {
		return
	}
	processors := int(d.processors())
	for i, after := range d.copyStepMasks() {
		if before := &t.before[i]; after != *before {
			lost := before.mapped.without(after.mapped)
			change := maskChange{block: i / processors, processor: processor(i % processors), after: after}
			change.unmaps = !lost.empty()
			t.changes = append(t.changes, change)
		}
	}
	for i := range d.walks {
		t.done = append(t.done, d.walks[i].done-memo.start)
	}
	kept := memo.transitions[:min(len(memo.transitions), maxTransitions-1)]
	memo.transitions = slices.Insert(kept, 0, t)
}

// replayTransition makes the current step go as a recorded one went.
func (d *Driver) replayTransition(t *blockTransition, by processor) {
	memo := &d.dense
	for i := range t.services {
		service := &t.services[i]
		if service.batchCause != nil {
			d.beginBatch(by, service.batchCause, memo.start+service.batchProgress, service.batchEntries)
		}
		ref := memo.blocks[service.block]
		b := d.blockAt(ref.region, ref.index)
		d.beginService(b, by)
		d.chargeMigration(b, &service.movement)
		// No block of the step can start to thrash, so it does not matter which pages were copied.
		d.detectThrashing(b, &service.movement, &noPages)
	}
	for i := range t.changes {
		change := &t.changes[i]
		b := memo.blocks[change.block].block()
		*b.edit(change.processor) = change.after
		if change.unmaps {
			b.noteUnmapped(change.processor)
		}
	}
	for i := range d.walks {
		w := &d.walks[i]
		if w.done < w.total {
			w.done = max(w.done, memo.start+t.done[i])
		}
	}
	d.meter.Spend(int64(len(t.services)))
}

func (b *block) readEachCacheLine() uint64 {
	onHost := &b.pages[host]
	onDevice := &b.pages[firstDevice]
	masks := onHost.mapped[0] + onHost.resident[0] + onDevice.mapped[0] + onDevice.resident[0]
	return masks + uint64(b.form) + uint64(b.key)
}
