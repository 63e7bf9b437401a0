package dataflow

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// A placedAccess is one access of the event in hand.
type placedAccess struct {
	place    place
	access   *traces.Access
	position Position
}

// work follows a kernel or a stretch of host code. Its accesses run side by side, so all read before any writes.
func (c *checker) work(step *Step) {
	e := step.Event
	if step.HasPrivates {
		c.readPrivates(step)
	}
	c.accesses = c.accesses[:0]
	for i := range e.Accesses {
		a := &e.Accesses[i]
		state := c.stateAt(step, step.Access(i))
		if !state.isFollowed() {
			continue
		}
		p := c.placeOf(state, step.Access(i), SpanOf(&a.Range, c.rounds.Innermost(), state.buffer.Bytes))
		if e.Op == traces.OpKernel {
			if step.HasPrivates && c.isPrivate(e, state.buffer, p.span) {
				continue
			}
			p.useMappedCopy(e.Device)
		}
		c.accesses = append(c.accesses, placedAccess{place: p, access: a, position: step.Access(i)})
	}
	c.checkAliases(e)
	for i := range c.accesses {
		if a := &c.accesses[i]; !overwrites(a.access) {
			c.read(&a.place, e, a.access)
		}
	}
	for i := range c.accesses {
		a := &c.accesses[i]
		if !a.access.Mode.Writes() {
			continue
		}
		if e.Op == traces.OpHost && IsAssumed(e, a.access) {
			c.checkAssumedWrite(&a.place)
		}
		c.write(a, e)
	}
}

// checkAssumedWrite refuses a merge that is safe only if an assumed write by the host really happens. Where the
// host's copy is older than a kernel's, the upload that follows may just as well be a reset to that older data.
func (c *checker) checkAssumedWrite(p *place) {
	for part, separate := range p.memory.Within(p.span) {
		c.steps++
		for _, merged := range p.home.merged.Within(part.Shift(p.offset)) {
			if merged.origin != separate.origin.moved(p.offset) && merged.writer != nil {
				conflict := Conflict{Kind: MayBeReset, Write: merged.origin.use()}
				c.blame(p.state, &c.states[merged.writer.Index], conflict)
			}
		}
	}
}

// useMappedCopy turns a kernel's access to the device's copy of its bytes, if there is one.
func (p *place) useMappedCopy(device int) {
	entry := p.state.mapped.Find(device, p.span)
	switch {
	case entry == nil:
		p.state.buffer.UsedUnmapped = true
	case entry.Span.Contains(p.span):
		p.memory = &entry.Copy
	default:
		p.state.isUndefined = true
	}
}

// readPrivates follows a kernel's firstprivate items, which the host reads when it launches the kernel.
func (c *checker) readPrivates(step *Step) {
	for i := range step.Event.Maps {
		item := &step.Event.Maps[i]
		if state := c.stateAt(step, step.MapItem(i, false)); item.Type == traces.MapFirstprivate && state.isFollowed() {
			span := SpanOf(&item.Range, c.rounds.Innermost(), state.buffer.Bytes)
			p := c.placeOf(state, step.MapItem(i, false), span)
			c.read(&p, step.Event, nil)
		}
	}
}

func (c *checker) isPrivate(e *traces.Event, b *Buffer, span spans.Span) bool {
	return slices.ContainsFunc(e.Maps, func(item traces.Map) bool {
		return item.Type == traces.MapFirstprivate && item.Buffer == b.Name &&
			SpanOf(&item.Range, c.rounds.Innermost(), b.Bytes).Contains(span)
	})
}

// checkAliases refuses to merge two buffers of one kernel if it writes one of them. A stencil that
// reads one array and writes another gives other results in place, though every read comes first here.
func (c *checker) checkAliases(e *traces.Event) {
	if !slices.ContainsFunc(c.accesses, func(a placedAccess) bool { return a.place.home != a.place.state }) {
		return
	}
	byHome := slices.Clone(c.accesses)
	slices.SortStableFunc(byHome, func(x, y placedAccess) int {
		return cmp.Or(
			cmp.Compare(x.place.home.buffer.Index, y.place.home.buffer.Index),
			cmp.Compare(x.place.inHome().Start, y.place.inHome().Start),
		)
	})
	for i, x := range byHome {
		for _, y := range byHome[i+1:] {
			if y.place.home != x.place.home || y.place.inHome().Start >= x.place.inHome().End {
				break
			}
			c.steps++
			isAlias := x.place.state != y.place.state || x.place.offset != y.place.offset
			conflict := Conflict{Kind: SameKernel, Read: useOf(e, nil)}
			switch {
			case isAlias && y.access.Mode.Writes():
				c.blame(x.place.state, y.place.state, conflict)
			case isAlias && x.access.Mode.Writes():
				c.blame(y.place.state, x.place.state, conflict)
			}
		}
	}
}

// read compares what some bytes hold in both sets of memories, and marks the transfers that brought them as
// needed. The access is nil where a copy or a launch reads them.
func (c *checker) read(p *place, e *traces.Event, a *traces.Access) {
	for part, separate := range p.memory.Within(p.span) {
		c.steps++
		c.markNeeded(separate.delivery)
		if separate.nearTransfer {
			continue
		}
		for homePart, merged := range p.home.merged.Within(part.Shift(p.offset)) {
			if merged.origin == separate.origin.moved(p.offset) {
				continue
			}
			if p.state.buffer.hasMaps {
				stale := staleRead{place: p, event: e, access: a, span: homePart, seen: separate, latest: merged.origin}
				c.noteDivergence(&stale)
			}
			// A read of memory that was never written may as well see what is there after merging.
			if separate.origin.write != nil {
				c.conflict(p.state, useOf(e, a), merged)
			}
		}
	}
}

// conflict notes that a read through some buffer would see other content after merging.
func (c *checker) conflict(reader *bufferState, read Use, merged mergedContent) {
	conflict := Conflict{Kind: OtherValue, Read: read, Write: merged.origin.use()}
	writer := reader
	if merged.writer != nil {
		writer = &c.states[merged.writer.Index]
	}
	c.blame(reader, writer, conflict)
}

func (c *checker) markNeeded(d delivery) {
	if d.transfer != nil {
		c.flow.needs[d.position] = max(c.flow.needs[d.position], d.need)
		d.transfer.Resets = d.transfer.Resets || d.resets
	}
}

// write gives the bytes of an access a new origin in both sets of memories.
func (c *checker) write(a *placedAccess, e *traces.Event) {
	p := &a.place
	span := p.inHome()
	w := c.loopWrites[a.position]
	if w != nil && w.home == p.home.buffer && w.span.Intersect(span).Len() == 0 {
		w.span = w.span.Hull(span)
	} else {
		w = &write{
			position:  a.position,
			use:       useOf(e, a.access),
			home:      p.home.buffer,
			span:      span,
			evidence:  evidenceOf(p, e, a.access),
			wasMapped: len(p.state.mapped.Entries) > 0 && c.isMapped(p.state, p.span),
		}
		w.serial = c.steps
		if !w.evidence.isDense {
			w.beneath = p.denseWrite()
		}
		if c.loopWrites != nil {
			c.loopWrites[a.position] = w
		}
	}
	c.spend(p.memory.Set(p.span, content{origin: origin{write: w, shift: p.offset}}))
	c.spend(p.home.merged.Set(span, mergedContent{origin: origin{write: w}, writer: p.state.buffer}))
}

// denseWrite returns the last dense write in the middle of a place, if that wrote there and was not copied there.
func (p *place) denseWrite() *write {
	span := p.inHome()
	for _, merged := range p.home.merged.Within(spans.Of(span.Start+span.Len()/2, 1)) {
		switch w := merged.origin.write; {
		case w == nil || merged.origin.shift != 0 || w.home != p.home.buffer:
		case w.evidence.isDense:
			return w
		default:
			return w.beneath
		}
	}
	return nil
}

// spend counts a change to a range map, which has moved some pieces.
func (c *checker) spend(moved int) {
	const piecesPerStep = 32
	c.steps += 1 + int64(moved)/piecesPerStep
}
