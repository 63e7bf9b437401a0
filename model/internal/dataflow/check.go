package dataflow

import (
	"context"
	"errors"
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/traces"
)

// ErrChanged says that a later pass over a trace has found other events than the first.
var ErrChanged = errors.New("the trace changed while it was being read")

// A checker runs a program once on its separate memories and on the merged ones.
type checker struct {
	ctx    context.Context
	flow   *Flow
	header *traces.Header

	states []bufferState // By the buffer's index.
	live   Slots[bufferState]

	rounds Rounds
	// loopWrites has the latest write of each access in the innermost loop, if that loop steps.
	loopWrites map[Position]*write
	devices    map[int]bool // Those that any map has named.
	constructs int64        // Counts the OpenMP constructs.
	transfers  map[transferKey]*Transfer
	reported   map[divergenceKey]bool

	steps  int64 // The work so far,
	budget int64 // and how much the top-level event in hand may take that to.

	accesses []placedAccess         // Reused for each event.
	changed  []spans.Piece[content] // Reused for each transfer.
}

// check follows the values under the guesses that are in force, and fills in the flow. It drops
// the guesses that fail, and reports whether none did; otherwise the answers do not hold.
func check(ctx context.Context, flow *Flow, source traces.Source, header *traces.Header) (settled bool, err error) {
	c := newChecker(ctx, flow, header)
	if err := flow.Walk(source, c.topLevel); err != nil {
		return false, err
	}
	return c.conclude(), nil
}

func newChecker(ctx context.Context, flow *Flow, header *traces.Header) *checker {
	c := &checker{
		ctx:       ctx,
		flow:      flow,
		header:    header,
		states:    make([]bufferState, len(flow.Buffers)),
		devices:   map[int]bool{},
		transfers: map[transferKey]*Transfer{},
		reported:  map[divergenceKey]bool{},
	}
	flow.needs = make([]Need, flow.End)
	flow.Divergences = nil
	for i, b := range flow.Buffers {
		c.states[i].buffer = b
		b.Homes = b.homes()
		b.Extent = b.Bytes
		b.Transfers = nil
		b.IsUnknown = false
		b.Mapped = false
		b.AlwaysClose = true
	}
	return c
}

// conclude records the conflicts, and reports whether every guess has held.
func (c *checker) conclude() (settled bool) {
	settled = true
	for i := range c.states {
		state := &c.states[i]
		b := state.buffer
		for _, t := range b.Transfers {
			t.summarize(c.flow)
		}
		b.AlwaysClose = b.AlwaysClose && b.Mapped
		switch {
		case b.hasMaps && state.isUndefined:
			b.Separate = nil
		case b.hasMaps:
			b.Separate = state.rejected
		case len(b.guesses) > 0 && state.rejected != nil:
			settled = false
			b.guesses = b.guesses[1:]
			if state.isAbandoned {
				b.guesses = nil // No other guess could be checked either.
			}
			// The reason against the first guess is the one that a reader expects.
			if b.Separate == nil {
				b.Separate = state.rejected
			}
		}
	}
	for _, b := range c.flow.Buffers {
		if settled && len(b.guesses) > 0 {
			b.Separate = nil
		}
	}
	c.flow.Divergences = slices.DeleteFunc(c.flow.Divergences, func(d Divergence) bool {
		return d.Kind != OutsideAllocation && c.states[d.Buffer.Index].isUndefined
	})
	return settled
}

func (c *checker) step(step *Step) error {
	c.steps++
	switch e := step.Event; e.Op {
	case traces.OpAlloc:
		c.allocate(step)
	case traces.OpFree:
		c.free(step)
	case traces.OpHost:
		c.work(step)
	case traces.OpKernel:
		c.applyMaps(step, traces.Begin)
		c.work(step)
		c.applyMaps(step, traces.End)
	case traces.OpMap:
		c.applyMaps(step, e.Kind)
	case traces.OpCopy:
		c.copy(step)
	case traces.OpRepeat:
		return c.repeat(step)
	}
	return nil
}

// stateAt returns the state of the buffer at one of a step's positions.
func (c *checker) stateAt(step *Step, use Position) *bufferState { return c.live[step.Slot(use)] }

// fixedHome returns the home that a buffer keeps alive, and the bytes that it takes there. A staging buffer has none.
func (c *checker) fixedHome(b *Buffer) (*bufferState, spans.Span) {
	if b.IsStaging() {
		return nil, spans.Span{}
	}
	home, offset := b.Home(0, nil)
	return &c.states[home.Index], spans.Of(offset, b.Bytes)
}

func (c *checker) allocate(step *Step) {
	b := c.flow.Allocated(step.Position)
	state := &c.states[b.Index]
	c.live.Set(step.Slot(step.Position), state)
	if home, span := c.fixedHome(b); home != nil {
		home.users++
		home.buffer.Extent = max(home.buffer.Extent, span.End)
		if span.Start < 0 {
			state.reject(Conflict{Kind: NoHome})
		}
	}
	if !state.isFollowed() || b.Memory == traces.Device {
		return
	}
	// Host memory may hold something from the start, as calloc's does, so a copy of it may be a reset.
	whole := spans.Of(0, b.Bytes)
	initial := origin{write: &write{position: step.Position, use: useOf(step.Event, nil), home: b, span: whole}}
	state.own.Set(whole, content{origin: initial})
	state.merged.Edit(whole, func(merged mergedContent) mergedContent {
		if merged.origin.write != nil {
			return merged // A device buffer has kept the merged memory alive.
		}
		return mergedContent{origin: initial, writer: b}
	})
}

func (c *checker) free(step *Step) {
	state := c.stateAt(step, step.Position)
	c.live.Set(step.Slot(step.Position), nil)
	state.own = nil
	state.mapped = present.Table[spans.Map[content]]{}
	state.wasMappedOn = nil
	if home, _ := c.fixedHome(state.buffer); home != nil {
		home.users--
		if home.users == 0 {
			home.merged = nil
		}
	}
}

// placeOf finds the bytes of a use, in the buffer's own memory.
func (c *checker) placeOf(state *bufferState, use Position, span spans.Span) place {
	home, offset := state.buffer.Home(use, c.rounds)
	p := place{state: state, memory: &state.own, span: span, home: &c.states[home.Index], offset: offset}
	if p.home != state {
		home.Extent = max(home.Extent, p.inHome().End)
		if p.home.users == 0 || p.inHome().Start < 0 {
			state.reject(Conflict{Kind: NoHome})
		}
	}
	return p
}

func (s *bufferState) reject(conflict Conflict) {
	if s.rejected == nil {
		s.rejected = &conflict
	}
}

// blame rejects the guess of one of two buffers that cannot share some bytes of their home. Where both are
// device buffers, the one that is not downloaded gives way, since merging the other saves more copies.
func (c *checker) blame(reader, writer *bufferState, conflict Conflict) {
	switch {
	case reader.rejected != nil || writer.rejected != nil:
		// This conflict may go with the earlier one. If not, the next check finds it again.
	case len(writer.buffer.Homes) == 0 && len(reader.buffer.Homes) == 0 && !reader.buffer.hasMaps:
		// A host buffer has lost its value to an earlier allocation of itself, which a device buffer kept alive.
		reader.reject(conflict)
		for _, other := range c.flow.Buffers {
			if slices.Contains(other.Homes, reader.buffer) {
				c.states[other.Index].reject(conflict)
			}
		}
	case len(writer.buffer.Homes) == 0:
		reader.reject(conflict)
	case len(reader.buffer.Homes) > 0 && writer.buffer.isDownloaded && !reader.buffer.isDownloaded:
		reader.reject(conflict)
	default:
		writer.reject(conflict)
	}
}
