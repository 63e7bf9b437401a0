package lower

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/survey"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/traces"
)

// An AccessEstimate is one plausible truth behind the accesses that a trace only assumes.
type AccessEstimate int

// The estimates.
const (
	Stated AccessEstimate = iota
	// Low has each touch half of what it says, and only read what it reads and writes.
	Low
	// High has each both read and write, and reuse its data as far as Options.Headroom allows.
	High
)

// resolveAccess is resolve for one access of a step. It returns the access as the lowerer's estimate has it.
func (l *Lowerer) resolveAccess(t *target, step *Step, i int) (*traces.Access, error) {
	a := &step.Event.Accesses[i]
	if err := l.resolve(t, step, &a.Range, step.Access(i)); err != nil {
		return nil, err
	}
	t.span = survey.AccessSpan(step.Event, a, t.buffer.flow, t.stated, t.span)
	estimate := l.options.AccessEstimate
	if estimate == Stated || !dataflow.IsAssumed(step.Event, a) {
		return a, nil
	}
	// Nobody would advise read-mostly for data that kernels write, and each such store would fault.
	isAdvisedReadMostly := t.data.plan.movement == policy.Advice && t.data.usage.IsReadMostly()
	if estimate == Low || !isAdvisedReadMostly {
		a, t.span = estimate.of(*a, t.span)
	}
	return a, nil
}

func (estimate AccessEstimate) of(a traces.Access, span spans.Span) (*traces.Access, spans.Span) {
	if estimate == High {
		if a.Mode != traces.Atomic {
			a.Mode = traces.ReadWrite
		}
		return &a, span
	}
	if a.Mode == traces.ReadWrite {
		a.Mode = traces.Read
	}
	switch a.Pattern {
	case traces.Random:
		a.Count -= a.Count / 2
	case traces.Listed:
		a.Offsets = a.Offsets[:(len(a.Offsets)+1)/2]
	default:
		span.End -= span.Len() / 2
	}
	return &a, span
}

// addReuse lets the assumed accesses of the kernel in hand fill the time that it is
// known to take. Nothing in a profile tells a long computation from many loads.
func (l *Lowerer) addReuse(e *traces.Event, device int) {
	if l.options.AccessEstimate != High {
		return
	}
	headroom := l.options.Headroom(&l.work, device)
	for i, access := range l.accesses {
		if dataflow.IsAssumed(e, access.stated) {
			l.work.Accesses[i].Reuse *= headroom
		}
	}
}
