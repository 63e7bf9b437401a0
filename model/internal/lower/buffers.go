package lower

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// A buffer is one of the trace's live names.
type buffer struct {
	flow   *dataflow.Buffer `state:"constant"`
	device int              // The machine's number of the device in its alloc event.
	// isMerged means that it is a device buffer, and has become one with the host buffers that it stands for.
	isMerged bool `state:"constant"`
	// keepsMaps means that the program's maps of it reach the runtime.
	keepsMaps bool `state:"constant"`
	// data is what it keeps alive. A merged staging buffer has none, and finds its home's at each use.
	data *data
}

func (b *buffer) digest(d *digest.Digest) {
	d.Int(int64(b.flow.Index), int64(b.device))
	if b.data != nil {
		b.data.digest(d)
	}
}

// bufferAt returns the buffer at one of a step's positions.
func (l *Lowerer) bufferAt(step *Step, use dataflow.Position) *buffer {
	return l.buffers[step.Slot(use)]
}

func (l *Lowerer) allocate(step *Step, device int) (err error) {
	flow := l.options.Flow.Allocated(step.Position)
	plan := l.planner.planFor(flow)
	b := &buffer{flow: flow, device: max(device, 0), isMerged: plan.merges() && len(flow.Homes) > 0}
	b.keepsMaps = plan.isSystem || !plan.merges() && !present.UsesInPlace(flow.Memory)
	l.buffers.Set(step.Slot(step.Position), b)
	l.warnIfKept(flow, &plan)
	if b.isMerged && flow.IsStaging() {
		return nil
	}
	home := flow
	if b.isMerged {
		home, _ = flow.Home(step.Position, nil)
	}
	b.data = l.homes[home]
	if b.data == nil {
		b.data, err = l.newData(l.options.Survey.Of(home), plan, step.Event, device)
		if plan.merges() && b.data.usage.HasDeviceBuffers {
			l.homes[home] = b.data
		}
	}
	b.data.users++
	return err
}

func (l *Lowerer) free(step *Step) {
	e := step.Event
	b := l.bufferAt(step, step.Position)
	l.buffers.Set(step.Slot(step.Position), nil)
	isRewritten := b.isMerged || b.data.plan.memory != ""
	isFromStreamPool := !isRewritten && b.data.holder.own().StreamOrdered
	callWaits := !op.IsPageable(heapIfHostOnly(b.flow.Memory)) && e.Stream == nil
	if callWaits && (isRewritten || isFromStreamPool || l.options.Pool) {
		// cudaFree and cudaFreeHost wait for the device, and a program may rely on that.
		// So the wait stays where a policy or a pool drops the call.
		l.synchronize(op.Stream{})
	}
	d := b.data
	if d == nil {
		return
	}
	d.users--
	if d.users > 0 {
		return
	}
	// The program may have left maps open.
	for _, entry := range d.present.Entries {
		l.vacate(&entry.Copy)
	}
	if isFromStreamPool {
		l.memory.freeOnStream(d.holder.own(), l.streamOf(e, b.device))
	} else {
		d.holder.release()
	}
	delete(l.homes, d.usage.Buffer)
}

// A target is where one of the trace's ranges lies under the buffers' plans.
type target struct {
	buffer *buffer
	data   *data
	stated spans.Span // In the data, before scaling.
	span   spans.Span // After scaling.
	offset int64      // From the buffer's own bytes to the stated span.
}

// resolve sets a target to the bytes of a use at some position of the trace. It works in place, since this is done
// several times for each event of each run.
func (l *Lowerer) resolve(t *target, step *Step, r *traces.Range, use dataflow.Position) error {
	b := l.bufferAt(step, use)
	return l.resolveSpan(t, step.Rounds, b, dataflow.SpanOf(r, step.Rounds.Innermost(), b.flow.Bytes), use)
}

func (l *Lowerer) resolveSpan(
	t *target, rounds dataflow.Rounds, b *buffer, own spans.Span, use dataflow.Position,
) error {
	t.buffer = b
	t.data = b.data
	t.offset = 0
	if b.isMerged {
		var home *dataflow.Buffer
		home, t.offset = b.flow.Home(use, rounds)
		t.data = l.homes[home]
	}
	t.stated = own.Shift(t.offset)
	if t.data == nil || t.stated.Start < 0 {
		return dataflow.ErrChanged // The analysis has checked both.
	}
	t.span = t.data.usage.Scale.Span(t.stated, t.data.bytes)
	return nil
}

// location returns the memory in which the program itself has the target's bytes, for the host or a copy.
func (t *target) location() location {
	return location{buffer: t.buffer.flow.Index, offset: t.offset, mappedOn: onHost}
}

// locationOn is like location, for a kernel on some device.
func (t *target) locationOn(device int) location {
	at := t.location()
	switch flow := t.buffer.flow; {
	case flow.Mapped && flow.UsedUnmapped:
		return addedLocation // It may be in either memory.
	case flow.Mapped:
		at.mappedOn = device
	}
	return at
}
