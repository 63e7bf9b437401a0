package dataflow

import (
	"errors"
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/traces"
)

const (
	// maxSteps bounds the work on one top-level event at some seconds. A step is about one
	// piece looked at. Only a loop of millions of rounds that all differ gets there.
	maxSteps = 1 << 27
	// maxPieces bounds the memory that the values of one buffer take.
	maxPieces = 1 << 20
	// shortLoop is the most rounds that are run without looking for a fixed point.
	shortLoop = 3
)

var errTooLong = errors.New("following the values takes too long")

// topLevel follows one top-level event. If that is too much work, the buffers that it uses keep their copies.
func (c *checker) topLevel(step *Step) error {
	c.budget = c.steps + maxSteps
	err := c.step(step)
	if errors.Is(err, errTooLong) {
		c.abandon(step)
		return nil
	}
	if err != nil {
		return err
	}
	return c.ctx.Err()
}

// repeat follows a loop up to its fixed point, after which further rounds would show nothing new.
// A loop whose ranges step has none, so all its rounds are run, as they are in a replay.
func (c *checker) repeat(loop *Step) error {
	used := c.usedBy(loop)
	count := loop.Event.Count
	if len(used) == 0 {
		count = 1 // Its allocs and frees still say which buffers are live.
	}
	outerWrites := c.loopWrites
	c.loopWrites = nil
	if loop.Stepping {
		c.loopWrites = map[Position]*write{}
	}
	c.rounds = append(c.rounds, 0)
	defer func() {
		c.rounds = c.rounds[:len(c.rounds)-1]
		c.loopWrites = outerWrites
	}()
	if loop.Stepping && count > maxSteps/int64(len(loop.Body)) {
		return errTooLong
	}

	// Copies may pass values round among several buffers, so the states may come in a cycle. As in
	// Brent's method, each is compared with the one of the last round that was a power of two.
	var saved digest.Digest
	var savedRound int64
	for round := int64(0); round < count; round++ {
		if round > 0 && count-round >= shortLoop && !loop.Stepping {
			state := c.digest(used)
			if savedRound > 0 && state == saved {
				count = round + (count-round)%(round-savedRound)
				if round == count {
					break
				}
			} else if round&(round-1) == 0 {
				saved = state
				savedRound = round
			}
		}
		if err := c.runRound(loop, round, used); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) runRound(loop *Step, round int64, used []*bufferState) error {
	c.rounds[len(c.rounds)-1] = round
	for i := range loop.Body {
		if err := c.step(&loop.Body[i]); err != nil {
			return err
		}
	}
	isTooLarge := func(state *bufferState) bool { return max(len(state.own), len(state.merged)) > maxPieces }
	if c.steps > c.budget || slices.ContainsFunc(used, isTooLarge) {
		return errTooLong
	}
	const roundsPerPoll = 1 << 10
	if round%roundsPerPoll == 0 {
		return c.ctx.Err()
	}
	return nil
}

// usedBy returns the followed buffers that a step may change, with their homes.
func (c *checker) usedBy(step *Step) []*bufferState {
	var used []*bufferState
	seen := map[*bufferState]bool{}
	note := func(state *bufferState) {
		if state == nil || seen[state] || !state.isFollowed() {
			return
		}
		seen[state] = true
		used = append(used, state)
		for _, home := range state.buffer.Homes {
			if homeState := &c.states[home.Index]; !seen[homeState] {
				seen[homeState] = true
				used = append(used, homeState)
			}
		}
	}
	visit(step, func(s *Step) {
		c.steps++
		if b := c.flow.Allocated(s.Position); b != nil {
			note(&c.states[b.Index])
		}
		for _, slot := range s.slots {
			note(c.live.Get(slot))
		}
	})
	return used
}

// visit calls a function for a step and all that it holds, in the order of the text.
func visit(step *Step, each func(*Step)) {
	each(step)
	for i := range step.Body {
		visit(&step.Body[i], each)
	}
}

// digest fingerprints the memories of some buffers. Every round makes new writes, so these are
// numbered as they come up: two states are alike if the same bytes share their origins.
func (c *checker) digest(states []*bufferState) digest.Digest {
	var d digest.Digest
	numbers := map[*write]int64{}
	addOrigin := func(o origin) {
		if o.write == nil {
			d.Int(-1)
			return
		}
		if _, known := numbers[o.write]; !known {
			numbers[o.write] = int64(len(numbers))
		}
		d.Int(numbers[o.write], int64(o.write.position), o.shift)
	}
	addMemory := func(memory spans.Map[content]) {
		d.Int(int64(len(memory)))
		for _, p := range memory {
			d.Int(p.Span.Start, p.Span.End, int64(p.Value.delivery.position), int64(p.Value.delivery.need))
			d.Bool(p.Value.nearTransfer, p.Value.delivery.resets)
			addOrigin(p.Value.origin)
		}
	}
	for _, state := range states {
		addMemory(state.own)
		d.Int(int64(len(state.mapped.Entries)), int64(len(state.wasMappedOn)), int64(len(state.merged)))
		for _, entry := range state.mapped.Entries {
			d.Int(int64(entry.Device), entry.Span.Start, entry.Span.End, entry.References)
			addMemory(entry.Copy)
		}
		for _, p := range state.merged {
			d.Int(p.Span.Start, p.Span.End, int64(p.Value.writer.Index))
			addOrigin(p.Value.origin)
		}
	}
	const wordsPerStep = 8
	c.steps += d.Words() / wordsPerStep
	return d
}

// abandon stops following the buffers of a top-level loop that was left in the middle. All their
// transfers then count as needed, and the loop is followed once more for its allocs and frees.
func (c *checker) abandon(loop *Step) {
	for _, state := range c.usedBy(loop) {
		state.isAbandoned = true
	}
	isAbandoned := func(home *Buffer) bool { return c.states[home.Index].isAbandoned }
	for i := range c.states {
		state := &c.states[i]
		if slices.ContainsFunc(state.buffer.Homes, isAbandoned) {
			state.isAbandoned = true
		}
		if state.isAbandoned {
			state.buffer.IsUnknown = true
			state.buffer.Mapped = state.buffer.hasMaps
			state.buffer.AlwaysClose = false
			state.reject(Conflict{Kind: NotAnalysed})
		}
	}
	visit(loop, func(s *Step) {
		switch s.Event.Op {
		case traces.OpAlloc:
			c.allocate(s)
		case traces.OpFree:
			c.live.Set(s.Slot(s.Position), nil)
		}
	})
}
