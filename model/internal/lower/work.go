package lower

import (
	"math"
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/traces"
)

// maxByValue is the largest firstprivate item that travels as a launch parameter.
const maxByValue = 8

// A workAccess is what lies behind one access of the work in hand.
type workAccess struct {
	stated    *traces.Access
	target    target
	isPrivate bool // It goes to a firstprivate copy.
}

func (l *Lowerer) host(step *Step) error {
	if _, err := l.prepare(step, op.Stream{}, false); err != nil {
		return err
	}
	return l.executor.Host(&l.work)
}

// fallback runs a kernel on the host's own data. Its maps do nothing.
func (l *Lowerer) fallback(step *Step) error {
	l.fellBack = true
	if _, err := l.prepare(step, op.Stream{}, false); err != nil {
		return err
	}
	return l.executor.Fallback(&l.work)
}

func (l *Lowerer) kernel(step *Step, stream op.Stream) error {
	e := step.Event
	if len(e.Accesses) == 0 && len(e.Maps) > 0 {
		l.warnings.Once("no-accesses",
			"kernel %q has maps but no accesses, so policies that replace the maps move nothing for it", e.Name)
	}
	begin := l.startConstruct(step, traces.Begin, stream)
	privates, err := begin.privatize()
	if err != nil {
		return err
	}
	items, err := l.kernelItems(step)
	if err != nil {
		return err
	}
	if err := begin.apply(items); err != nil {
		return err
	}
	uses, err := l.prepare(step, stream, true)
	if err != nil {
		return err
	}
	if l.openMP {
		hasTable := l.passesTable(e, stream.Device)
		l.executor.Directive(op.Directive{
			Device:         stream.Device,
			Items:          l.lookups(items, stream.Device),
			Target:         true,
			AllocatesTable: hasTable && !begin.tableSharesAllocation,
			CopiesTable:    hasTable && !begin.tableSharesCopy,
		})
	}
	l.warnIfNoMigration(stream.Device)
	l.addReuse(e, stream.Device)
	if err := l.executor.Launch(&l.work, stream); err != nil {
		return err
	}
	l.ordering.record(uses, stream)

	if len(items) > 0 {
		if err := l.startConstruct(step, traces.End, stream).apply(items); err != nil {
			return err
		}
	}
	for _, private := range privates {
		private.data.privates = nil
		if private.block != nil {
			l.vacate(private)
		}
	}
	return l.skipDownloads(step, stream)
}

// passesTable reports whether the runtime passes a kernel's arguments in device memory, as GCC's does.
func (l *Lowerer) passesTable(e *traces.Event, device int) bool {
	return l.options.Runtime == traces.GCC && !l.skipsMaps(device) && len(e.Maps)+len(e.Accesses) > 0
}

var toFrom = traces.Map{Type: traces.MapToFrom}

// kernelItems returns a kernel's own items, and a tofrom item for each buffer whose plan
// maps around kernels, over all that this kernel touches of it.
func (l *Lowerer) kernelItems(step *Step) ([]item, error) {
	items, err := l.itemsOf(step)
	if err != nil || !l.mapsKernels {
		return items, err
	}
	for i := range step.Event.Accesses {
		var t target
		if _, err := l.resolveAccess(&t, step, i); err != nil {
			return nil, err
		}
		d := t.data
		if d.plan.movement != policy.MapsPerKernel || d.privateCopy(t.span) != nil {
			continue
		}
		if d.addedItem < len(items) && items[d.addedItem].target.data == d {
			added := &items[d.addedItem].target
			added.span = added.span.Hull(t.span)
			continue
		}
		d.addedItem = len(items)
		items = append(items, item{clause: &toFrom, target: t, index: addedByPolicy})
	}
	l.items = items
	return items, nil
}

// privateCopy returns the firstprivate copy that an access of the kernel in hand goes to, or nil.
func (d *data) privateCopy(span spans.Span) *deviceCopy {
	for _, private := range d.privates {
		if private.span.Contains(span) {
			return private
		}
	}
	return nil
}

// privatize gives a kernel its own copies of its firstprivate items, under any
// policy. Those that are passed by value get no device memory.
func (c *construct) privatize() (privates []*deviceCopy, err error) {
	if !c.step.HasPrivates {
		return nil, nil
	}
	l := c.lowerer
	for i := range c.step.Event.Maps {
		clause := &c.step.Event.Maps[i]
		if clause.Type != traces.MapFirstprivate {
			continue
		}
		var t target
		if err := l.resolve(&t, c.step, &clause.Range, c.step.MapItem(i, false)); err != nil {
			return nil, err
		}
		// It is the host that reads the item, when it launches the kernel.
		source, err := t.data.holder.locate(&use{span: t.span})
		if err != nil {
			return nil, err
		}
		if t.data.needsOrdering {
			l.waitForConflicts([]orderedUse{{bytes: source, location: t.location()}}, op.Stream{})
		}
		private := &deviceCopy{data: t.data, span: t.span, isPrivate: true}
		privates = append(privates, private)
		t.data.privates = append(t.data.privates, private)
		if t.span.Len() > maxByValue {
			c.fresh = append(c.fresh, private)
			c.uploads = append(c.uploads, upload{source: t.transferUse(source, false), target: private, span: t.span})
		}
	}
	return privates, nil
}

// prepare brings each access's data to where the event will use it, adds the waits that it
// needs, and leaves the event in l.work. It returns the uses that later work may have to wait for.
func (l *Lowerer) prepare(step *Step, stream op.Stream, onDevice bool) ([]orderedUse, error) {
	footprint, err := l.resolveWork(step)
	if err != nil {
		return nil, err
	}
	if onDevice {
		l.describeKernel(step.Event)
	}
	// What the event reads must be brought before anything counts as overwritten.
	u := l.newUse()
	u.stream = stream
	u.onDevice = onDevice
	u.event = step.Event
	u.footprint = footprint
	overwriting, err := l.locateAccesses(u)
	if err == nil && overwriting > 0 {
		u.overwrites = true
		_, err = l.locateAccesses(u)
	}
	if err != nil {
		return nil, err
	}
	// A synchronous kernel follows all earlier work anyway.
	if onDevice && !stream.Async || !onDevice && len(l.ordering.pending) == 0 {
		return nil, nil
	}
	uses := l.orderedUses(stream, onDevice)
	l.waitForConflicts(uses, stream)
	return uses, nil
}

// locateAccesses locates those accesses of the work in hand that overwrite their bytes, or those that do not, as a
// use says. It fills in the rest of the use for each, and returns how many it has left for the other call.
func (l *Lowerer) locateAccesses(u *use) (left int, err error) {
	for i := range l.accesses {
		access := &l.work.Accesses[i]
		if l.accesses[i].isPrivate {
			continue
		}
		if access.Overwrites() != u.overwrites {
			left++
			continue
		}
		u.span = access.Span
		u.writes = access.Mode.Writes()
		u.access = access
		access.Range, err = l.accesses[i].target.data.locate(u)
		if err != nil {
			return 0, err
		}
	}
	return left, nil
}

// resolveWork fills in l.work and l.accesses, and returns how many bytes the event wants prefetched.
func (l *Lowerer) resolveWork(step *Step) (footprint int64, err error) {
	e := step.Event
	l.serial++
	// These structs are large, so they are filled in where they lie.
	l.accesses = slices.Grow(l.accesses[:0], len(e.Accesses))
	l.work = op.Work{
		Name:     e.Name,
		Accesses: slices.Grow(l.work.Accesses[:0], len(e.Accesses)),
		Threads:  e.Threads,
		Flops:    e.Flops * float64(l.options.Survey.Scale),
		Timing:   step.Timing,
		Teams:    e.Teams,
		Parallel: e.Parallel,
		Runtime:  l.options.Runtime,
	}
	for i := range e.Accesses {
		last := len(l.accesses)
		l.accesses = l.accesses[:last+1]
		t := &l.accesses[last].target
		estimated, err := l.resolveAccess(t, step, i)
		if err != nil {
			return 0, err
		}
		private := t.data.privateCopy(t.span)
		if private != nil && private.block == nil {
			l.accesses = l.accesses[:last] // A launch parameter is no access to memory.
			continue
		}
		l.accesses[last].stated = &e.Accesses[i]
		l.accesses[last].isPrivate = private != nil
		l.work.Accesses = l.work.Accesses[:last+1]
		access := &l.work.Accesses[last]
		l.options.Survey.Scale.ResolveAccess(access, e, estimated, t.span, t.data.usage.Scale)
		if private != nil {
			access.Range = private.rangeOf(t.span)
		} else if holder, ok := t.data.holder.(*prefetched); ok {
			footprint = min(footprint+holder.newlyWanted(t.span), math.MaxInt64/2)
		}
	}
	return footprint, nil
}

// orderedUses returns those accesses of the work in hand for which the program's own waits may not be enough.
// The others wait only for prefetches.
func (l *Lowerer) orderedUses(stream op.Stream, onDevice bool) (uses []orderedUse) {
	for i := range l.accesses {
		t := &l.accesses[i].target
		access := &l.work.Accesses[i]
		isMappedCopy := onDevice && t.data.present.Find(stream.Device, t.span) != nil
		if l.accesses[i].isPrivate || isMappedCopy {
			continue
		}
		if !t.data.needsOrdering {
			// The program's waits give it the right values, but need not cover its own prefetches.
			l.ordering.wait(orderedUse{bytes: access.Range, location: unorderedLocation}, stream)
			continue
		}
		use := orderedUse{bytes: access.Range, location: t.location(), writes: access.Mode.Writes()}
		if onDevice {
			use.location = t.locationOn(stream.Device)
		}
		uses = append(uses, use)
	}
	return uses
}
