package lower

import (
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/survey"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// copy keeps an explicit copy, unless its two ends have become one or it brings nothing that is read.
func (l *Lowerer) copy(step *Step, stream op.Stream) error {
	e := step.Event
	fromBuffer, toBuffer := l.bufferAt(step, step.Source()), l.bufferAt(step, step.Target())
	fromSpan, toSpan := dataflow.CopySpans(e, step.Rounds.Innermost(), fromBuffer.flow.Bytes, toBuffer.flow.Bytes)
	var from, to target
	if err := l.resolveSpan(&from, step.Rounds, fromBuffer, fromSpan, step.Source()); err != nil {
		return err
	}
	if err := l.resolveSpan(&to, step.Rounds, toBuffer, toSpan, step.Target()); err != nil {
		return err
	}
	if from.data == to.data && from.stated == to.stated && from.data.plan.merges() {
		return l.skipCopy(step, &from, &to, stream)
	}
	if l.isNeedless(step, &from, &to) {
		return nil
	}

	// The ends may scale, or round, differently.
	bytes := min(from.span.Len(), to.span.Len())
	from.span.End = from.span.Start + bytes
	to.span.End = to.span.Start + bytes
	source, err := l.locateEnd(&from, &to, stream, false)
	if err != nil {
		return err
	}
	target, err := l.locateEnd(&to, &from, stream, true)
	if err != nil {
		return err
	}
	stream.ThroughHost = e.ThroughHost
	if e.ThroughHost {
		l.warnIfPeerAccessIsOff(source.bytes.Allocation, target.bytes.Allocation)
	}
	return l.transfer(source, target, stream)
}

// skipCopy tells the holder of a copy whose two ends have become one.
func (l *Lowerer) skipCopy(step *Step, from, to *target, stream op.Stream) error {
	switch need := l.options.Flow.Need(step.Source()); {
	case need == dataflow.NotMade || !l.options.Flow.IsNeeded(step.Source(), step.Rounds):
		return nil
	case to.buffer.isMerged:
		stream.Device = to.buffer.device
		return to.data.holder.skipTransfer(to.span, traces.ToDevice, stream)
	default:
		stream.Device = from.buffer.device
		return to.data.holder.skipTransfer(to.span, traces.ToHost, stream)
	}
}

// isNeedless reports whether a copy across the link may be left out, which is up to the plan of its host end.
// The analysis judges that in the program's own memories, so it does not hold for a target that is merged.
func (l *Lowerer) isNeedless(step *Step, from, to *target) bool {
	host := from
	if from.buffer.flow.Memory == traces.Device {
		host = to
	}
	isTargetMerged := to.data.plan.merges() && to.data.usage.HasDeviceBuffers
	isKnown := !from.buffer.flow.IsUnknown && !to.buffer.flow.IsUnknown
	return host.data.plan.dropsNeedless && isKnown && !isTargetMerged &&
		!l.options.Flow.IsNeeded(step.Source(), step.Rounds)
}

// locateEnd finds the bytes at one end of a copy.
func (l *Lowerer) locateEnd(end, other *target, stream op.Stream, writes bool) (orderedUse, error) {
	u := l.newUse()
	*u = use{span: end.span, stream: stream, writes: writes, overwrites: writes}
	u.onDevice = survey.IsOnDevice(end.buffer.flow, other.buffer.flow)
	if u.onDevice {
		u.stream.Device = end.buffer.device
	}
	bytes, err := end.data.holder.locate(u)
	return end.transferUse(bytes, writes), err
}

// transferUse returns the use that one of the program's transfers makes of a target.
func (t *target) transferUse(bytes op.Range, writes bool) orderedUse {
	use := orderedUse{bytes: bytes, location: t.location(), writes: writes}
	switch {
	case !t.data.needsOrdering:
		use.location = unorderedLocation
	case op.IsPageable(heapIfHostOnly(t.buffer.flow.Memory)):
		// A copy from or to pageable memory is done with that memory when its call returns, even
		// on a stream. The program may rely on that, and in other memory it no longer holds.
		use.location = addedLocation
	}
	return use
}

// transfer issues a copy, with the waits that it needs.
func (l *Lowerer) transfer(source, target orderedUse, stream op.Stream) error {
	if !stream.Async {
		return l.executor.Copy(source.bytes, target.bytes, stream) // It follows all earlier work anyway.
	}
	uses := make([]orderedUse, 0, 2)
	for _, end := range [2]orderedUse{source, target} {
		if end.location != unorderedLocation {
			uses = append(uses, end)
		}
	}
	queue := stream
	queue.Joined = false
	queue.ThroughHost = false
	l.waitForConflicts(uses, queue)
	if err := l.executor.Copy(source.bytes, target.bytes, stream); err != nil {
		return err
	}
	l.ordering.record(uses, queue)
	return nil
}

// hint passes on the program's own pin, advice or prefetch, where those stay.
func (l *Lowerer) hint(step *Step, stream op.Stream, device int) error {
	e := step.Event
	if b := l.bufferAt(step, step.Position); b.isMerged || device == onHost || !b.data.plan.keeps(e.Op) {
		return nil
	}
	var t target
	if err := l.resolve(&t, step, &e.Range, step.Position); err != nil {
		return err
	}
	d := t.data
	r := op.Range{Allocation: d.holder.own(), Span: t.span}
	isPageable := op.IsPageable(r.Allocation.Memory)
	gpu := &l.devices.all[device]
	migrates := r.Allocation.Memory == traces.Managed || isPageable && gpu.ReachesPageable()
	switch {
	case e.Op == traces.OpPin && isPageable && e.Unset:
		d.pinned.Remove(t.span)
		return l.pin(r, true)
	case e.Op == traces.OpPin && isPageable:
		d.pinned.Add(t.span)
		return l.pin(r, false)
	case e.Op == traces.OpPin || !migrates:
		l.warnings.Once("ignored-hint", "a %s of %q, which is %s memory, is ignored: the driver would refuse it",
			e.Op, d.name(), d.usage.Buffer.Memory)
		return nil
	case !gpu.Prefetches():
		if err := refusedHint(e, gpu, d.name()); err != nil {
			return err
		}
		l.warnings.Once("ignored-hint", "advice on %q does nothing; the device %s", d.name(), lacksConcurrentAccess(gpu))
		return nil
	case e.Op == traces.OpAdvise:
		return l.executor.Advise(r, e.Advice, e.Unset, device)
	default:
		return l.prefetch(r, e.Destination, stream)
	}
}

// prefetch moves some pages, and has their later uses wait for that.
func (l *Lowerer) prefetch(r op.Range, to traces.Processor, stream op.Stream) error {
	if err := l.executor.Prefetch(r, to, stream); err != nil {
		return err
	}
	l.ordering.recordPrefetch(r, stream)
	return nil
}

// keeps reports whether the program's hints of some kind stay.
func (p *plan) keeps(hint traces.Op) bool {
	switch hint {
	case traces.OpPin:
		return p.keepsPins
	case traces.OpPrefetch:
		return p.keepsPrefetches
	default:
		return p.keepsAdvice
	}
}
