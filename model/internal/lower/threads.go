package lower

import (
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

const (
	// maxFewThreads is the size of a kernel that may be a boundary of a grid: a column, or a face of 256 by 256.
	maxFewThreads = 1 << 16
	// grazedPiece is the recorder's usual granule. Each that it saw was touched at least once.
	grazedPiece = 64 << 10
)

// describeKernel adds to l.work what is known of a kernel's threads, at the scale of the replay.
func (l *Lowerer) describeKernel(e *traces.Event) {
	scale := l.options.Survey.Scale
	hasSummary := e.HasSummary()
	if hasSummary || l.options.IsRecording {
		// These threads are a loop's iterations. In other traces they may be a grid of a fixed size.
		l.work.Threads = scale.Threads(e.Threads)
	}
	l.work.BlockThreads = e.BlockThreads
	if e.Instructions != nil {
		l.work.Instructions = scale.Instructions(*e.Instructions)
	}
	for i := range l.accesses {
		stated := l.accesses[i].stated
		l.work.Accesses[i].IsInexact = !dataflow.IsDeclared(e, stated) && stated.Traffic == nil
	}
	l.work.PagesOnly = l.options.IsRecording && !hasSummary
	if l.work.PagesOnly && e.Threads > 0 && e.Threads <= maxFewThreads {
		for i := range l.work.Accesses {
			markIfGrazed(&l.work.Accesses[i], l.work.Threads)
		}
	}
}

// markIfGrazed limits the traffic of an access whose pages hold more than a line for each thread. A column
// of a grid touches the same pages as a sweep over all of it, so this takes the least that explains them.
func markIfGrazed(a *op.Access, threads int64) {
	bytes := a.Traffic(1)
	touches := max(float64(threads), bytes/grazedPiece)
	if touches*traces.LineBytes < bytes {
		a.GrazingTouches = int64(touches)
	}
}
