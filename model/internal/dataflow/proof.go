package dataflow

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// evidence says how well the bytes of an access are known. The zero value proves nothing.
type evidence struct {
	happened bool // It is no guess.
	isDense  bool
	// rounding is how many bytes at each end of its range it may not have touched.
	rounding int64
}

// evidenceOf weighs an access, or the range of a copy or of a firstprivate item if that is nil.
func evidenceOf(p *place, e *traces.Event, a *traces.Access) evidence {
	if a == nil {
		return evidence{happened: e.Evidence != traces.Assumed, isDense: true}
	}
	known := evidence{happened: !IsAssumed(e, a), isDense: isDense(a)}
	if isObserved(e, a) && !a.Exact {
		// A few threads touch every granule of an array by walking down one column of it.
		const maxBytesPerThread = 256
		hasFewThreads := e.Op == traces.OpKernel && e.Threads > 0 && p.span.Len()/e.Threads > maxBytesPerThread
		known.isDense = known.isDense && !hasFewThreads
		known.rounding = p.state.buffer.granule - 1
	}
	return known
}

// A staleRead is part of a read of mapped data that sees another origin than the latest.
type staleRead struct {
	place  *place
	event  *traces.Event
	access *traces.Access
	span   spans.Span
	seen   content
	latest origin
}

// isProof reports whether some byte was surely both written and then read. Overlapping
// ranges do not show that if they are guessed, sparse, or rounded out to granules.
func (c *checker) isProof(r *staleRead) bool {
	w := r.latest.write
	if w == nil || !w.evidence.happened || r.access != nil && !r.access.Mode.Reads() {
		return false
	}
	// A recorder or an importer declares the reads that it cannot see and presumes. Only an author knows them.
	isPresumed := c.header.Source != "" && (r.access == nil || !isObserved(r.event, r.access))
	read := evidenceOf(r.place, r.event, r.access)
	if !read.happened || isPresumed {
		return false
	}
	written := w.span.Shift(-r.latest.shift)
	if !w.evidence.isDense {
		return read.isDense && read.rounding == 0 && r.span.Contains(written)
	}
	inner := spans.Span{Start: written.Start + w.evidence.rounding, End: written.End - w.evidence.rounding}
	stale := r.span.Intersect(inner)
	if stale.Len() > 0 && stale.Contains(r.place.span) {
		return true
	}
	// Twice a granule's length holds a whole granule, wherever those begin.
	return read.isDense && stale.Len() > 2*read.rounding
}

// isProofBeneath is isProof for the dense write under a sparse one, as under a kernel that updates only
// a halo. If the read has missed that write too, it becomes the read's latest.
func (c *checker) isProofBeneath(r *staleRead) bool {
	sparse, seen := r.latest.write, r.seen.origin.write
	if sparse == nil || sparse.beneath == nil || r.latest.shift != 0 {
		return false
	}
	if seen != nil && seen.serial >= sparse.beneath.serial {
		return false
	}
	r.latest = origin{write: sparse.beneath}
	return c.isProof(r)
}

func (c *checker) noteDivergence(r *staleRead) {
	if !c.isProof(r) && !c.isProofBeneath(r) {
		return
	}
	d := Divergence{Buffer: r.place.state.buffer, Span: r.span}
	// What differs only by rounding from the whole buffer is the whole buffer.
	rounding := max(r.latest.write.evidence.rounding, evidenceOf(r.place, r.event, r.access).rounding)
	if r.span.Len()+2*(rounding+1) > d.Buffer.Bytes && rounding > 0 {
		d.Span = spans.Of(0, d.Buffer.Bytes)
	}
	d.Write = r.latest.write.use
	d.Read = useOf(r.event, r.access)
	if r.seen.delivery.transfer != nil {
		d.TransferSite = r.seen.delivery.transfer.Site
		d.IsReset = r.seen.delivery.resets && r.seen.delivery.transfer.Kind == traces.Update
	}
	kernelWrote := d.Write.Op == traces.OpKernel
	switch {
	case !r.place.isMappedCopy() && kernelWrote:
		d.Kind = NotCopiedBack
	case !r.place.isMappedCopy():
		d.Kind = OverwrittenOnHost
	case kernelWrote && d.Write.Device == d.Read.Device:
		d.Kind = OverwrittenOnDevice
	case r.seen.origin.write == nil:
		d.Kind = NeverSent
	default:
		d.Kind = NotUpdated
	}
	d.NeedsUpdate = r.latest.write.wasMapped
	if kernelWrote {
		d.NeedsUpdate = c.isMapped(r.place.state, r.span)
	}
	c.report(d)
}

// A divergenceKey says which divergences are reported as one.
type divergenceKey struct {
	name string
	kind DivergenceKind
}

func (c *checker) report(d Divergence) {
	key := divergenceKey{name: d.Buffer.Name, kind: d.Kind}
	if !c.reported[key] {
		c.reported[key] = true
		c.flow.Divergences = append(c.flow.Divergences, d)
	}
}
