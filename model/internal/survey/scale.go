package survey

import (
	"cmp"
	"math"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// maxUnscaled is the size up to which a buffer is taken for a scalar or a small
// table, which does not grow with the problem: one page.
const maxUnscaled = 4 * units.KiB

// A Scale is the factor by which a problem is made larger or smaller.
type Scale float64

// forBuffer returns the scale of a buffer of some size, in a problem of this scale.
func (s Scale) forBuffer(bytes int64) Scale {
	if bytes <= maxUnscaled {
		return 1
	}
	return s
}

// Of scales a size, an offset or a count.
func (s Scale) Of(n int64) int64 {
	if s == 1 {
		return n
	}
	return int64(math.Round(min(float64(n)*float64(s), 1<<62)))
}

// Span scales part of a buffer whose new size is given. Both ends are scaled, and not the
// length, so that ranges that met still meet in every round of a loop.
func (s Scale) Span(part spans.Span, size int64) spans.Span {
	start := min(s.Of(part.Start), size-1)
	return spans.Span{Start: start, End: min(max(s.Of(part.End), start+1), size)}
}

// AccessSpan returns what an access touches, given its span before and after scaling. Host code that was seen in a
// single granule has touched a few elements, such as a result or a boundary value, and those do not grow.
func AccessSpan(e *traces.Event, a *traces.Access, b *dataflow.Buffer, stated, scaled spans.Span) spans.Span {
	if e.Op != traces.OpHost {
		return scaled
	}
	isOneGranule := !a.Exact && stated.Len() <= b.StatedGranule && stated.Len() < b.Bytes
	// These are parts of a longer range: a round of a sweep, and the end of a variable in a page that it shares.
	isSwept := a.Step != 0 && max(a.Step, -a.Step) <= b.StatedGranule
	isSharedEnd := dataflow.IsFixed(b.Memory) && cmp.Or(a.Evidence, e.Evidence) != traces.Observed
	switch {
	case !isOneGranule || isSwept || isSharedEnd || scaled.Len() <= stated.Len():
		return scaled
	case a.Offset+stated.Len() == b.Bytes:
		return spans.Of(scaled.End-stated.Len(), stated.Len()) // The last element stays the last.
	default:
		return spans.Of(scaled.Start, stated.Len())
	}
}

// maxThreads is the limit of the trace format.
const maxThreads = 1 << 48

// Threads scales the threads of a kernel that has one for each piece of the problem. Serial code stays serial.
func (s Scale) Threads(threads int64) int64 {
	if threads <= 1 {
		return threads
	}
	return min(max(s.Of(threads), 1), maxThreads)
}

// Instructions scales those of a kernel.
func (s Scale) Instructions(n traces.Instructions) traces.Instructions {
	for _, count := range [...]*float64{
		&n.Float32, &n.Float64, &n.Divide32, &n.Divide64, &n.Call32, &n.Call64, &n.IntegerDivide, &n.Other,
	} {
		*count *= float64(s)
	}
	return n
}

// ResolveAccess sets an access to one of an event's, in a problem of this scale. The span is scaled already.
func (s Scale) ResolveAccess(access *op.Access, e *traces.Event, a *traces.Access, span spans.Span, buffer Scale) {
	access.Set(a, span)
	access.OffsetScale = float64(buffer)
	if a.Pattern == traces.Random {
		access.Touches = max(s.Of(a.Count), 1)
	}
	if a.Traffic != nil {
		access.Summary = op.Summary{
			Stated:        a.Traffic,
			StatedThreads: e.Threads,
			Threads:       s.Threads(e.Threads),
			BlockThreads:  cmp.Or(e.BlockThreads, traces.DefaultBlockThreads),
			Scale:         float64(s),
			IsFixedTable:  buffer != s,
		}
	}
}
