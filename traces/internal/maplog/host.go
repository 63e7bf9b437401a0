package maplog

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// writeHostAccesses has the host write what a group uploads, or read what it
// downloads, where the program evidently asked for that copy. Of the maps of an
// array, only the first upload and the last download are taken to be needed; those
// are noted in the buffer, for the trace's prologue and epilogue.
func (w *writer) writeHostAccesses(at int, verb Verb) {
	mode := traces.Read
	if verb == Upload {
		mode = traces.Write
	}
	var accesses []traces.Access
	for i := range w.groups[at].actions {
		a := &w.groups[at].actions[i]
		if a.Verb != verb || a.entry == nil {
			continue
		}
		b := a.entry.buffer
		span := a.span()
		deliberate := w.isDeliberate(at, a)
		b.markIfRepeated(a, deliberate)
		b.unread.Remove(span)
		switch {
		case deliberate:
			accesses = append(accesses, hostAccess(b, span, mode))
		case verb == Download:
			b.unread.Add(span)
		case b.copied.Covers(span):
			w.assumed.avoidableUploads++
		default:
			for _, part := range b.copied.Outside(span) {
				b.initial.Add(part)
			}
		}
		b.copied.Add(span)
	}
	if len(accesses) > 0 {
		w.out.Add(traces.Event{Op: traces.OpHost, Accesses: accesses})
	}
}

// markIfRepeated marks a buffer if a copy makes itself or an earlier one look
// needless. It must be given every copy, before that is taken from the unread bytes.
func (b *buffer) markIfRepeated(a *Action, deliberate bool) {
	if b.copiedWith == nil {
		b.copiedWith = map[int]*spans.Set{}
	}
	device := a.entry.device
	if b.copiedWith[device] == nil {
		b.copiedWith[device] = &spans.Set{}
	}
	span := a.span()
	var repeats bool
	if a.Verb == Upload && !deliberate {
		// The device has had these bytes, and no host write comes before this copy.
		repeats = coversMostOf(*b.copiedWith[device], span)
	} else {
		// This copy, or the host write before it, overwrites a download that nothing has read.
		repeats = coversMostOf(b.unread, span)
	}
	b.mayBeChunks = b.mayBeChunks || repeats
	b.copiedWith[device].Add(span)
}

// coversMostOf reports whether a set has more than half of a span. Chunks that only share their halos do not.
func coversMostOf(set spans.Set, span spans.Span) bool { return set.LenWithin(span) > span.Len()/2 }

// isDeliberate reports whether a copy is of a scalar, or is an update. Where the
// log has no present table, an array that comes again whole from the place that
// first sent it is more likely a map.
func (w *writer) isDeliberate(at int, a *Action) bool {
	e := a.entry
	g := &w.groups[at]
	if e.span.Len() <= maxScalarBytes || g.isUpdate {
		return true
	}
	if !w.isUpdate(at, a) {
		return false
	}
	return e.logged || a.span() != e.span || g.Place != w.groups[e.first].Place
}

func hostAccess(b *buffer, span spans.Span, mode traces.Mode) traces.Access {
	return traces.Access{Range: b.rangeOf(span), Mode: mode, Evidence: traces.Assumed}
}

// appendHostEvent adds an event in which the host goes through parts of a buffer, if there are any.
func appendHostEvent(events []traces.Event, b *buffer, parts spans.Set, mode traces.Mode) []traces.Event {
	const maxParts = 16 // More become one range, to keep the trace short.
	if len(parts) == 0 {
		return events
	}
	if len(parts) > maxParts {
		parts = spans.Set{parts[0].Hull(parts[len(parts)-1])}
	}
	var accesses []traces.Access
	for _, part := range parts {
		accesses = append(accesses, hostAccess(b, part, mode))
	}
	return append(events, traces.Event{Op: traces.OpHost, Accesses: accesses})
}
