package dataflow

import (
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/traces"
)

// A transferKey says which transfers are summed up as one.
type transferKey struct {
	host *Buffer
	line Line
}

// copy follows an explicit copy.
func (c *checker) copy(step *Step) {
	e := step.Event
	fromState, toState := c.stateAt(step, step.Source()), c.stateAt(step, step.Target())
	fromSpan, toSpan := CopySpans(e, c.rounds.Innermost(), fromState.buffer.Bytes, toState.buffer.Bytes)
	from := c.placeOf(fromState, step.Source(), fromSpan)
	to := c.placeOf(toState, step.Target(), toSpan)
	if !fromState.isFollowed() || !toState.isFollowed() {
		c.copyAbandoned(step, &from, &to)
		return
	}

	vanishes := from.home == to.home && from.inHome() == to.inHome()
	if !vanishes {
		c.read(&from, e, nil)
	}
	overlapsItself := from.home == to.home && from.inHome().Intersect(to.inHome()).Len() > 0
	if overlapsItself && !vanishes && (fromState != toState || from.offset != to.offset) {
		c.blame(fromState, toState, Conflict{Kind: SameKernel, Read: useOf(e, nil)})
	}

	var d delivery
	switch {
	case !crossesLink(fromState.buffer, toState.buffer):
	case toState.buffer.Memory == traces.Device:
		d = c.newDelivery(fromState, step.Source(), Line{Site: e.Site, Op: e.Op, ToDevice: true, Device: e.To})
	default:
		d = c.newDelivery(toState, step.Source(), Line{Site: e.Site, Op: e.Op, Device: e.From})
	}
	c.transfer(&from, &to, d)
	if vanishes {
		return
	}
	// The read above has found any difference at the source, so both sets of memories get the same.
	for part, copied := range to.memory.Within(to.span) {
		merged := mergedContent{origin: copied.origin.moved(to.offset), writer: toState.buffer}
		c.spend(to.home.merged.Set(part.Shift(to.offset), merged))
	}
}

// copyAbandoned follows a copy with an end whose values are unknown. It reads or writes the other end.
func (c *checker) copyAbandoned(step *Step, from, to *place) {
	c.flow.needs[step.Source()] = Always
	if from.state.isFollowed() {
		c.read(from, step.Event, nil)
	}
	if to.state.isFollowed() {
		c.write(&placedAccess{place: *to, position: step.Target()}, step.Event)
	}
}

// applyMaps follows the map items of a directive, or those at one end of a target region.
func (c *checker) applyMaps(step *Step, kind traces.MapKind) {
	e := step.Event
	c.constructs++
	construct := present.Construct{Serial: c.constructs, Kind: kind, Device: e.Device, Runtime: c.header.Runtime}
	for i := range e.Maps {
		if e.Maps[i].Type != traces.MapFirstprivate {
			c.applyItem(step, i, &construct)
		}
	}
	if construct.Enters() {
		return
	}
	for i := range e.Maps {
		state := c.stateAt(step, step.MapItem(i, false))
		state.mapped.RemoveUnreferenced(e.Device, SpanOf(&e.Maps[i].Range, c.rounds.Innermost(), state.buffer.Bytes))
	}
}

func (c *checker) applyItem(step *Step, i int, construct *present.Construct) {
	item := &step.Event.Maps[i]
	state := c.stateAt(step, step.MapItem(i, false))
	b := state.buffer
	if !b.hasMaps || !state.isFollowed() {
		return
	}
	span := SpanOf(&item.Range, c.rounds.Innermost(), b.Bytes)
	if item.Overrun > 0 {
		outside := spans.Of(b.Bytes, item.Overrun)
		c.report(Divergence{Kind: OutsideAllocation, Buffer: b, Span: outside, Read: useOf(step.Event, nil)})
	}
	isSelfMap := present.SharesMemory(c.header.Requires) && present.IsSelfMap(construct, item, c.header.Requires)
	if isSelfMap && state.mapped.Find(construct.Device, span) == nil {
		return
	}
	action, err := state.mapped.Apply(construct, item, span)
	if err != nil {
		state.isUndefined = true
		return
	}
	if action.Created {
		action.Entry.Copy = action.Entry.Copy[:0]
		b.Mapped = true
		if slices.Contains(state.wasMappedOn, construct.Device) {
			b.IsRemapped = true
		} else {
			state.wasMappedOn = append(state.wasMappedOn, construct.Device)
			c.devices[construct.Device] = true
		}
		b.AlwaysClose = b.AlwaysClose && item.Close
	}
	if action.Transfer.Len() == 0 {
		return
	}
	host := place{state: state, memory: &state.own, span: action.Transfer, home: state}
	device := host
	device.memory = &action.Entry.Copy
	line := Line{Site: step.Event.Site, Op: step.Event.Op, Kind: step.Event.Kind, ToDevice: action.ToDevice}
	d := c.newDelivery(state, step.MapItem(i, !action.ToDevice), line)
	if action.ToDevice {
		c.transfer(&host, &device, d)
	} else {
		c.transfer(&device, &host, d)
	}
}

// newDelivery notes that a transfer of a host buffer runs, and returns the mark for the bytes that it brings.
func (c *checker) newDelivery(host *bufferState, position Position, line Line) delivery {
	t := c.transferOf(host, &line)
	if c.flow.needs[position] == NotMade {
		c.flow.needs[position] = Needless
		t.positions = append(t.positions, position)
	}
	d := delivery{transfer: t, position: position, need: Always}
	if len(c.rounds) > 0 && c.rounds.Innermost() == 0 {
		d.need = FirstRound
	}
	return d
}

// transferOf returns the sum of a host buffer's transfers at one line.
func (c *checker) transferOf(host *bufferState, line *Line) *Transfer {
	last := &host.lastDownload
	if line.ToDevice {
		last = &host.lastUpload
	}
	if *last != nil && (*last).Line == *line {
		return *last
	}
	key := transferKey{host: host.buffer, line: *line}
	if c.transfers[key] == nil {
		c.transfers[key] = &Transfer{Line: *line}
		host.buffer.Transfers = append(host.buffer.Transfers, c.transfers[key])
	}
	*last = c.transfers[key]
	return *last
}

// transfer carries origins from one of the separate memories to another.
func (c *checker) transfer(from, to *place, d delivery) {
	distance := to.span.Start - from.span.Start
	changed := c.changed[:0]
	for part, source := range from.memory.Within(from.span) {
		// If this transfer stays, its source must be right too.
		c.markNeeded(source.delivery)
		arriving := content{origin: source.origin.moved(distance), delivery: d, nearTransfer: source.nearTransfer}
		for targetPart, target := range to.memory.Within(part.Shift(distance)) {
			c.steps++
			isUpload := d.transfer != nil && d.transfer.ToDevice
			// An upload of what is there already leaves the credit to the transfer before it. A download takes
			// the credit even so: this run's kernels may not have written the data, but another run's may.
			if isUpload && target.origin == arriving.origin {
				continue
			}
			arriving.delivery.resets = isUpload && c.isLatestFromKernel(to, targetPart)
			changed = append(changed, spans.Piece[content]{Span: targetPart, Value: arriving})
		}
	}
	for _, p := range changed {
		c.spend(to.memory.Set(p.Span, p.Value))
	}
	c.changed = changed
	c.markNearTransfer(to)
}

// isLatestFromKernel reports whether a kernel has written the first of some bytes last, in one memory.
func (c *checker) isLatestFromKernel(p *place, part spans.Span) bool {
	for _, merged := range p.home.merged.Within(part.Shift(p.offset)) {
		return merged.origin.write != nil && merged.origin.write.use.Op == traces.OpKernel
	}
	return false
}

// markNearTransfer excuses the bytes on both sides of a transfer's target, where accesses are rounded.
func (c *checker) markNearTransfer(to *place) {
	b := to.state.buffer
	if !b.isObserved && !to.home.buffer.isObserved {
		return
	}
	before := spans.Span{Start: max(to.span.Start-b.granule, 0), End: to.span.Start}
	after := spans.Span{Start: to.span.End, End: min(to.span.End+b.granule, b.Bytes)}
	for _, margin := range []spans.Span{before, after} {
		c.spend(to.memory.Edit(margin, func(near content) content {
			near.nearTransfer = true
			return near
		}))
	}
}
