package dataflow

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// A Position names an event, or one range of it, by its place in the text of the trace.
// The answers about single accesses and transfers are stored under it.
type Position int64

// A Step is an event with its position.
type Step struct {
	Event    *traces.Event
	Position Position
	Body     []Step // Of a repeat.
	// Stepping means that a range in the body moves, so no two rounds are alike.
	Stepping bool
	// HasPrivates means that some of its maps are firstprivate items.
	HasPrivates bool

	slots []Slot // By position, from its own on.
}

// A numbering gives the events of one pass over a trace their positions and slots.
type numbering struct {
	next  Position // That after all events so far.
	slots slotTable
}

// topLevel numbers the next top-level event, and all that it holds.
func (n *numbering) topLevel(e *traces.Event) Step {
	step := n.step(e)
	n.slots.releaseFreed()
	return step
}

func (n *numbering) step(e *traces.Event) Step {
	step := Step{Event: e, Position: n.next}
	for i := range e.Maps {
		step.HasPrivates = step.HasPrivates || e.Maps[i].Type == traces.MapFirstprivate
	}
	step.slots = n.slots.slotsOf(&step)
	n.next = step.MapItem(len(e.Maps), false)
	if e.Op == traces.OpRepeat {
		step.Body = make([]Step, len(e.Events))
		for i := range e.Events {
			step.Body[i] = n.step(&e.Events[i])
			step.Stepping = step.Stepping || hasStep(&e.Events[i])
		}
	}
	return step
}

// Slot returns that of the buffer at one of the event's positions. An alloc, a free or a hint has it at Position.
func (s *Step) Slot(use Position) Slot { return s.slots[use-s.Position] }

// Source returns the position of a copy's source.
func (s *Step) Source() Position { return s.Position }

// Target returns the position of a copy's target.
func (s *Step) Target() Position { return s.Position + 1 }

// Access returns the position of one of the event's accesses.
func (s *Step) Access(i int) Position { return s.Target() + 1 + Position(i) }

// MapItem returns the position of one direction of a map item, since a kernel's item may copy both ways.
func (s *Step) MapItem(i int, toHost bool) Position {
	position := s.Access(len(s.Event.Accesses)) + 2*Position(i)
	if toHost {
		position++
	}
	return position
}

func hasStep(e *traces.Event) bool {
	return e.Step != 0 || e.FromStep != 0 || e.ToStep != 0 ||
		slices.ContainsFunc(e.Accesses, func(a traces.Access) bool { return a.Step != 0 }) ||
		slices.ContainsFunc(e.Maps, func(m traces.Map) bool { return m.Step != 0 })
}

// Rounds has the current round of each loop around an event, outermost first.
type Rounds []int64

// Innermost returns the round that an event's own steps are multiplied by.
func (r Rounds) Innermost() int64 {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1]
}

// SpanOf returns the bytes that a range names in one round of its loop, in a buffer of some size.
func SpanOf(r *traces.Range, round, size int64) spans.Span {
	start := r.Offset + r.Step*round
	if r.Bytes == 0 {
		return spans.Span{Start: start, End: size}
	}
	return spans.Of(start, r.Bytes)
}

// CopySpans returns the bytes at both ends of a copy, in one round of its loop.
func CopySpans(e *traces.Event, round, fromSize, toSize int64) (from, to spans.Span) {
	from = SpanOf(&traces.Range{Offset: e.FromOffset, Bytes: e.Bytes, Step: e.Step + e.FromStep}, round, fromSize)
	to = SpanOf(&traces.Range{Offset: e.ToOffset, Bytes: e.Bytes, Step: e.Step + e.ToStep}, round, toSize)
	bytes := min(from.Len(), to.Len())
	return spans.Of(from.Start, bytes), spans.Of(to.Start, bytes)
}

// evidenceFor returns that of an access of an event. It is empty if neither states any.
func evidenceFor(e *traces.Event, a *traces.Access) traces.Evidence {
	if a.Evidence != "" {
		return a.Evidence
	}
	return e.Evidence
}

// IsAssumed reports whether an access of an event is an importer's guess.
func IsAssumed(e *traces.Event, a *traces.Access) bool { return evidenceFor(e, a) == traces.Assumed }

// IsDeclared reports whether an access of an event is as its author has stated it.
func IsDeclared(e *traces.Event, a *traces.Access) bool {
	evidence := evidenceFor(e, a)
	return evidence == "" || evidence == traces.Declared
}

func isObserved(e *traces.Event, a *traces.Access) bool { return evidenceFor(e, a) == traces.Observed }

// isDense reports whether an access touches every byte of its range.
func isDense(a *traces.Access) bool {
	isScattered := a.Pattern == traces.Random || a.Pattern == traces.Listed
	return !isScattered && a.Stride <= cmp.Or(a.Element, traces.DefaultElement)
}

// overwrites reports whether nothing of the earlier content of an access's range matters afterwards.
// A sparse write leaves old bytes between its own, so it depends on them as a read does.
func overwrites(a *traces.Access) bool { return a.Mode == traces.Write && isDense(a) }
