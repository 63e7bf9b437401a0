package lower

import (
	"errors"

	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// An item is one item of a data clause, resolved.
type item struct {
	clause *traces.Map
	target target
	index  int // Among the event's maps, or addedByPolicy.
}

const addedByPolicy = -1

// itemsOf returns the maps of an event that reach the runtime under their buffers' plans. The next call
// overwrites them.
func (l *Lowerer) itemsOf(step *Step) ([]item, error) {
	items := l.items[:0]
	for i := range step.Event.Maps {
		clause := &step.Event.Maps[i]
		position := step.MapItem(i, false)
		if !l.bufferAt(step, position).keepsMaps || clause.Type == traces.MapFirstprivate {
			continue
		}
		items = append(items, item{clause: clause, index: i})
		if err := l.resolve(&items[len(items)-1].target, step, &clause.Range, position); err != nil {
			return nil, err
		}
	}
	l.items = items
	return items, nil
}

// skipDownloads tells the holders of the maps that copy back in the program, and that their plans have removed.
func (l *Lowerer) skipDownloads(step *Step, stream op.Stream) error {
	for i := range step.Event.Maps {
		if l.options.Flow.Need(step.MapItem(i, true)) <= dataflow.Needless {
			continue
		}
		var t target
		if err := l.resolve(&t, step, &step.Event.Maps[i].Range, step.MapItem(i, true)); err != nil {
			return err
		}
		if err := t.data.holder.skipTransfer(t.span, traces.ToHost, stream); err != nil {
			return err
		}
	}
	return nil
}

// A construct is one OpenMP directive in progress, or one end of a target region.
type construct struct {
	lowerer *Lowerer
	step    *Step
	stream  op.Stream
	rules   present.Construct

	fresh   []*deviceCopy // Those that still need device memory.
	uploads []upload      // These wait for that memory.

	// GCC's table of a kernel's arguments heads the block of its new items, and can share the calls for those.
	tableSharesAllocation bool
	tableSharesCopy       bool
}

// startConstruct returns a construct that lasts until the next call.
func (l *Lowerer) startConstruct(step *Step, kind traces.MapKind, stream op.Stream) *construct {
	l.serial++
	c := &l.construct
	c.step = step
	c.stream = stream
	c.rules.Serial = l.serial
	c.rules.Kind = kind
	c.rules.Device = stream.Device
	c.fresh = c.fresh[:0]
	c.uploads = c.uploads[:0]
	c.tableSharesAllocation = false
	c.tableSharesCopy = false
	return c
}

// dataConstruct lowers a map event.
func (l *Lowerer) dataConstruct(step *Step, stream op.Stream) error {
	items, err := l.itemsOf(step)
	if err != nil {
		return err
	}
	l.executor.Directive(op.Directive{Device: stream.Device, Items: l.lookups(items, stream.Device)})
	c := l.startConstruct(step, step.Event.Kind, stream)
	if err := c.apply(items); err != nil {
		return err
	}
	return l.skipDownloads(step, stream)
}

// skipsMaps reports whether the runtime does not even look at maps, as libgomp does not for a device that shares the
// host's memory (GOMP_target_ext).
func (l *Lowerer) skipsMaps(device int) bool {
	if l.options.Runtime != traces.GCC {
		return false
	}
	return present.SharesMemory(l.devices.requires) || l.devices.all[device].MakesSelfMaps(traces.GCC)
}

// lookups returns how many of a construct's items the runtime spends time on.
func (l *Lowerer) lookups(items []item, device int) int {
	if l.skipsMaps(device) {
		return 0
	}
	return len(items)
}

// apply does what the runtime does for the construct's items.
func (c *construct) apply(items []item) error {
	for i := range items {
		if err := c.applyItem(&items[i]); err != nil {
			return err
		}
	}
	if c.rules.Enters() {
		return c.allocateAndUpload()
	}
	for i := range items {
		t := &items[i].target
		if entry := t.data.present.RemoveUnreferenced(c.stream.Device, t.span); entry != nil {
			c.lowerer.vacate(&entry.Copy)
		}
	}
	return nil
}

func (c *construct) applyItem(it *item) error {
	d := it.target.data
	if d.present.Find(c.stream.Device, it.target.span) == nil && c.isSelfMap(it) {
		return nil
	}
	action, err := d.present.Apply(&c.rules, it.clause, it.target.span)
	if err != nil {
		return c.refusal(it, err)
	}
	if action.Created {
		action.Entry.Copy = deviceCopy{data: d, span: action.Entry.Span}
		c.fresh = append(c.fresh, &action.Entry.Copy)
	}
	if action.Transfer.Len() == 0 || c.isNeedless(it, action.ToDevice) {
		return nil
	}
	host := it.target.transferUse(op.Range{Allocation: d.holder.own(), Span: action.Transfer}, !action.ToDevice)
	if it.index == addedByPolicy {
		host.location = addedLocation
	}
	if c.rules.Enters() {
		c.uploads = append(c.uploads, upload{source: host, target: &action.Entry.Copy, span: action.Transfer})
		return nil
	}
	device := orderedUse{bytes: action.Entry.Copy.rangeOf(action.Transfer), location: unorderedLocation}
	if action.ToDevice {
		return c.lowerer.transfer(host, device, c.stream)
	}
	return c.lowerer.transfer(device, host, c.stream)
}

// isNeedless reports whether an item's transfer brings nothing that is read, and its plan leaves such out.
func (c *construct) isNeedless(it *item, toDevice bool) bool {
	d := it.target.data
	if it.index == addedByPolicy || !d.plan.dropsNeedless || d.plan.merges() || d.usage.Buffer.IsUnknown {
		return false
	}
	return !c.lowerer.options.Flow.IsNeeded(c.step.MapItem(it.index, !toDevice), c.step.Rounds)
}

// isSelfMap reports whether the runtime uses the host's address for an item that is not mapped yet.
func (c *construct) isSelfMap(it *item) bool {
	l := c.lowerer
	plan := &it.target.data.plan
	programShares := l.planner.programShares
	switch {
	case plan.movement == policy.MapsPerKernel:
		return false
	case plan.keepsTwoCopies:
		return programShares && present.IsSelfMap(&c.rules, it.clause, l.options.Requires)
	case !plan.isSystem && !present.SharesMemory(l.devices.requires):
		return l.devices.all[c.stream.Device].MakesSelfMaps(l.options.Runtime)
	case programShares && !present.UsesInPlace(it.target.buffer.flow.Memory), it.target.buffer.flow.AlwaysClose:
		return present.IsSelfMap(&c.rules, it.clause, l.options.Requires)
	default:
		// If only some of its maps made copies, its reads might see other values than with all or with none.
		return true
	}
}

// refusal words the runtime's error for an item.
func (c *construct) refusal(it *item, err error) error {
	name := it.target.data.name()
	if overlap, ok := errors.AsType[*present.OverlapError](err); ok {
		span := it.target.span
		return op.Fail(result.RuntimeError,
			"%s names bytes %d to %d of %q while %d to %d are mapped, which the %s runtime refuses; "+
				"map the whole range first",
			describe(c.step.Event), span.Start, span.End, name, overlap.Mapped.Start, overlap.Mapped.End,
			c.rules.Runtime)
	}
	return op.Fail(result.RuntimeError,
		"%s needs %q to be present, and it is not mapped; add target enter data map(to: %[2]s) before, "+
			"or drop the present modifier", describe(c.step.Event), name)
}
