package dataflow

import (
	"context"
	"slices"

	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/traces"
)

// maxChecks bounds the passes over a trace. One pass rejects the guesses of any number of buffers,
// and a buffer has at most three guesses, so few traces need more than two.
const maxChecks = 8

// A Flow holds the answers for one trace. It does not change once Finish has returned it.
type Flow struct {
	// Buffers are in the order of their first alloc event.
	Buffers     []*Buffer
	Divergences []Divergence
	// End is the position after the last event.
	End Position

	byAlloc map[Position]*Buffer
	needs   []Need // By position.
}

// Allocated returns the buffer that an alloc event creates, or nil if there is none at that position.
func (f *Flow) Allocated(alloc Position) *Buffer { return f.byAlloc[alloc] }

// Need says when the copy with some source, or one direction of a map item, is needed.
func (f *Flow) Need(transfer Position) Need {
	if int(transfer) >= len(f.needs) {
		return NotMade
	}
	return f.needs[transfer]
}

// IsNeeded reports whether a transfer must run in the current round of the loops around it.
func (f *Flow) IsNeeded(transfer Position, rounds Rounds) bool {
	switch f.Need(transfer) {
	case Needless:
		return false
	case FirstRound:
		return rounds.Innermost() == 0
	default:
		return true
	}
}

// Walk reads the trace again, and gives yield each top-level event with its position, in a step that the next
// overwrites. A file may have changed since it was analysed, and Walk then fails with ErrChanged.
func (f *Flow) Walk(source traces.Source, yield func(*Step) error) error {
	var numbers numbering
	var step Step
	_, err := source.Read(func(e *traces.Event) error {
		step = numbers.topLevel(e)
		if numbers.next > f.End || !f.knowsAllocations(&step) {
			return &traces.Error{Position: e.Position, Cause: ErrChanged}
		}
		return yield(&step)
	})
	return err
}

func (f *Flow) knowsAllocations(step *Step) bool {
	if e := step.Event; e.Op == traces.OpAlloc {
		b := f.Allocated(step.Position)
		return b != nil && b.Name == e.Buffer && b.Bytes == e.Bytes
	}
	for i := range step.Body {
		if !f.knowsAllocations(&step.Body[i]) {
			return false
		}
	}
	return true
}

// MergesBuffers reports whether any device buffer stands for a host buffer.
func (f *Flow) MergesBuffers() bool {
	return slices.ContainsFunc(f.Buffers, func(b *Buffer) bool { return len(b.Homes) > 0 })
}

// An Analysis takes the events of a valid trace in its first pass.
type Analysis struct {
	numbering numbering
	catalog   catalog
	binder    binder
}

// NewAnalysis returns an analysis that has seen no event.
func NewAnalysis() *Analysis {
	a := &Analysis{catalog: catalog{
		byAlloc: map[Position]*Buffer{},
		freed:   map[reusable]*Buffer{},
	}}
	a.binder = binder{catalog: &a.catalog, buffers: map[*Buffer]*boundBuffer{}}
	return a
}

// Add takes the next top-level event, and returns it with its position.
func (a *Analysis) Add(e *traces.Event) Step {
	step := a.numbering.topLevel(e)
	a.catalog.add(&step)
	a.binder.add(&step)
	return step
}

// Allocated returns the buffer of an alloc event that has been added. It has no home yet.
func (a *Analysis) Allocated(alloc Position) *Buffer { return a.catalog.byAlloc[alloc] }

// Finish follows the values, for which it reads the trace again unless that has no maps and no
// copies across the link. The header's runtime says whose rules the maps follow.
func (a *Analysis) Finish(ctx context.Context, source traces.Source, header *traces.Header) (*Flow, error) {
	flow := &Flow{Buffers: a.catalog.buffers, End: a.numbering.next, byAlloc: a.catalog.byAlloc}
	a.binder.finish()
	settled := !a.catalog.hasTransfers
	for checks := 0; !settled; checks++ {
		for _, b := range flow.Buffers {
			if checks == maxChecks && len(b.guesses) > 0 {
				b.guesses = nil
				b.Separate = &Conflict{Kind: NotAnalysed}
			}
		}
		var err error
		settled, err = check(ctx, flow, source, header)
		if err != nil {
			return nil, err
		}
	}
	flow.group()
	return flow, nil
}

// homes returns the host buffers of the guess that is in force.
func (b *Buffer) homes() []*Buffer {
	if len(b.guesses) == 0 {
		return nil
	}
	var homes []*Buffer
	for _, entry := range b.guesses[0] {
		homes = append(homes, entry.binding.home)
	}
	slices.SortFunc(homes, func(x, y *Buffer) int { return x.Index - y.Index })
	return slices.Compact(homes)
}

// group joins each device buffer with its homes.
func (f *Flow) group() {
	for _, b := range f.Buffers {
		b.Group = &Group{Buffers: []*Buffer{b}}
	}
	for _, b := range f.Buffers {
		for _, home := range b.Homes {
			larger, smaller := home.Group, b.Group
			if larger == smaller {
				continue
			}
			if len(larger.Buffers) < len(smaller.Buffers) {
				larger, smaller = smaller, larger
			}
			for _, member := range smaller.Buffers {
				member.Group = larger
			}
			larger.Buffers = append(larger.Buffers, smaller.Buffers...)
		}
	}
	for _, b := range f.Buffers {
		b.Group.Buffers = b.Group.Buffers[:0]
	}
	for _, wantsHomes := range []bool{true, false} {
		for _, b := range f.Buffers {
			isHome := len(b.Homes) == 0
			if isHome == wantsHomes {
				b.Group.add(b)
			}
		}
	}
}

func canBeMapped(b *Buffer) bool { return !present.UsesInPlace(b.Memory) }
