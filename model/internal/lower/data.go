package lower

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/model/internal/survey"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// data is a buffer, together with the device buffers that have become one with it.
type data struct {
	usage *survey.Usage `state:"constant"`
	plan  plan          `state:"constant"`
	bytes int64         `state:"constant"`
	// needsOrdering means that the program's own waits may not be enough for it.
	needsOrdering bool `state:"constant"`
	users         int  `state:"derived"` // The live buffers that keep it alive.

	holder  holder
	pinned  spans.Set
	present present.Table[deviceCopy]

	addedItem int           `state:"scratch"` // Its index among the maps that were last added around a kernel.
	privates  []*deviceCopy `state:"scratch"` // The firstprivate copies of the kernel in hand.
}

func (d *data) name() string { return d.usage.Buffer.Name }

// A holder keeps some data in the way that its plan says.
type holder interface {
	// locate makes the data ready for a use, and returns where it then lies.
	locate(*use) (op.Range, error)
	// own returns the allocation that the program's own pointer refers to.
	own() *op.Allocation
	// skipTransfer is told of a transfer that the program needs, and that merging has removed.
	skipTransfer(span spans.Span, to traces.Processor, stream op.Stream) error
	release()
	digest(*digest.Digest)
}

// A use is an access to some data, one end of an explicit copy, or the source of a firstprivate item.
type use struct {
	span       spans.Span
	stream     op.Stream
	onDevice   bool // That of the stream.
	writes     bool
	overwrites bool

	// Only an access has these.
	access    *op.Access
	event     *traces.Event
	footprint int64 // All the bytes that its kernel wants prefetched.
}

// newUse returns a zero use, which lasts until the next call.
func (l *Lowerer) newUse() *use {
	l.use = use{}
	return &l.use
}

// newData allocates a buffer as its plan says. The event may be the alloc of a device buffer that stands for it.
func (l *Lowerer) newData(u *survey.Usage, plan plan, e *traces.Event, device int) (d *data, err error) {
	b := u.Buffer
	d = &data{usage: u, plan: plan, bytes: u.ScaledBytes()}
	isTransferred := b.Mapped || b.CrossesLink || u.HasMaps
	addsMoves := plan.merges() && plan.movement != policy.OnDemand
	changesMemory := plan.memory != "" && plan.memory != b.Memory
	// In a row of system memory, the maps of a buffer that is left alone stop copying too.
	losesTransfers := plan.merges() || plan.dropsNeedless || b.Mapped && l.planner.byDefault.isSystem
	d.needsOrdering = addsMoves || changesMemory || isTransferred && losesTransfers
	if plan.merges() {
		d.bytes = u.ScaledExtent()
		l.warnIfUnused(d)
	}

	request, pins := l.requestFor(d, e, device)
	if device != onHost {
		if err := l.devices.supports(request.Device, &plan); err != nil {
			return d, err
		}
	}
	switch {
	case plan.movement == policy.Copies:
		d.holder, err = l.newMirror(d, request, pins && l.options.Machine.Host.Registers)
	case plan.movement.Prefetches():
		d.holder, err = l.newPrefetched(d, request)
	case request.Memory == traces.Device && e.Stream != nil:
		d.holder, err = l.newSingleOnStream(d, request, e)
	default:
		d.holder, err = l.newSingle(d, request, pins)
	}
	losesZeros := request.Memory != b.Memory && (request.Memory == traces.Pinned || request.Memory == traces.Managed)
	if err == nil && b.IsZeroed && losesZeros {
		err = l.zero(d, e)
	}
	return d, err
}

// requestFor returns the allocation that takes the place of the program's, and whether it is then pinned in place.
func (l *Lowerer) requestFor(d *data, e *traces.Event, device int) (request op.Allocation, pins bool) {
	u, b := d.usage, d.usage.Buffer
	request = op.Allocation{Buffer: b.Name, Site: b.Site, Bytes: d.bytes, Device: max(device, 0)}
	memory := d.plan.memory
	if memory == traces.Pinned && !d.isWorthPinning() {
		memory = traces.Heap
	}
	switch {
	case dataflow.IsFixed(b.Memory):
		request.Memory = b.Memory
		pins = memory == traces.Pinned
	case device == onHost:
		request.Memory = traces.Heap
	case memory != "":
		request.Memory = memory
	case b.Memory == traces.Device:
		request.Memory = d.plan.deviceMemory()
	default:
		request.Memory = heapIfHostOnly(b.Memory)
	}
	if d.plan.merges() && u.Device.Uses > 0 {
		if first, exists := l.devices.find(u.FirstDevice); exists && first != onHost {
			request.Device = first
		}
	}
	// An address or a location holds only for the allocator that it was given for.
	if e.Buffer == b.Name && request.Memory == b.Memory && request.Bytes == u.ScaledBytes() {
		if l.options.Survey.Scale == 1 {
			request.Address = e.Address
			request.SeenMigrating = e.SeenMigrating
		}
		if b.Memory == traces.Device || u.DeviceLocation == nil {
			request.Location = e.Location
		}
	}
	return request, pins
}

// isWorthPinning reports whether a device or its copy engines use the data.
func (d *data) isWorthPinning() bool {
	u := d.usage
	keepsTransfers := len(u.Buffer.Transfers) > 0 && (!d.plan.merges() || !u.HasDeviceBuffers && u.Buffer.CrossesLink)
	return u.Device.Uses > 0 || u.IsUploaded || u.IsReadBack || keepsTransfers
}

// allocateHost allocates memory, and pins it in place if asked to.
func (l *Lowerer) allocateHost(request op.Allocation, pins bool) (*op.Allocation, error) {
	a, _, err := l.memory.allocate(&request, l.programPooling())
	if err != nil || !pins {
		return a, err
	}
	return a, l.pin(op.Range{Allocation: a, Span: spans.Of(0, request.Bytes)}, false)
}

// release frees an allocation, which may be nil, once no stream uses it.
func (l *Lowerer) release(a *op.Allocation, known residency) {
	if a != nil {
		l.ordering.forget(a)
		l.memory.free(a, known, l.programPooling())
	}
}

func (l *Lowerer) pin(r op.Range, unset bool) error {
	if !l.options.Machine.Host.Registers {
		return op.Fail(result.Unsupported,
			"%q cannot be pinned in place, for this machine lacks cudaHostRegister; allocate it with cudaHostAlloc",
			r.Allocation.Buffer)
	}
	l.executor.Pin(r, unset)
	return nil
}

// locate returns where an access finds its data: in a mapped section if there is one, and else with the holder.
func (d *data) locate(u *use) (op.Range, error) {
	if !u.onDevice {
		return d.holder.locate(u)
	}
	entry := d.present.Find(u.stream.Device, u.span)
	switch {
	case entry == nil:
		return d.holder.locate(u)
	case entry.Span.Contains(u.span):
		return entry.Copy.rangeOf(u.span), nil
	default:
		return op.Range{}, op.Fail(result.IllegalAccess,
			"%s touches bytes %d to %d of %q, but only %d to %d are mapped; widen the map",
			describe(u.event), u.span.Start, u.span.End, d.name(), entry.Span.Start, entry.Span.End)
	}
}

func (d *data) digest(out *digest.Digest) {
	d.holder.digest(out)
	out.Spans(d.pinned)
	for _, entry := range d.present.Entries {
		out.Int(int64(entry.Device), entry.Span.Start, entry.Span.End, entry.References, entry.Copy.offset)
		digestAllocation(out, entry.Copy.block.allocation)
	}
}
