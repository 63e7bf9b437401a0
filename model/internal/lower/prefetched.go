package lower

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/traces"
)

// faultBytes is about what one CPU fault costs, in bytes of a prefetch.
const faultBytes = 256 * units.KiB

// residency is where an allocation's pages lie, as far as the program can know.
type residency struct {
	onHost    spans.Set
	onDevices []spans.Set // By device. It is nil where nothing is known.
}

func (r *residency) digest(d *digest.Digest) {
	d.Spans(r.onHost)
	for _, set := range r.onDevices {
		d.Spans(set)
	}
}

// prefetched holds data in memory that migrates, and prefetches it ahead of each use.
type prefetched struct {
	lowerer    *Lowerer `state:"constant"`
	data       *data    `state:"constant"`
	allocation *op.Allocation
	moving     spans.Span   `state:"constant"` // The rest is advised to stay on the host.
	slices     []spans.Span `state:"constant"` // By device, what each keeps of it. Nil unless peers share it.

	known        residency
	lastDevice   int // That of the latest use by a kernel.
	isReadMostly bool

	wanted   spans.Set `state:"scratch"` // What one event accesses of it,
	wantedBy int64     `state:"scratch"` // and that event's serial.
}

func (l *Lowerer) newPrefetched(d *data, request op.Allocation) (holder, error) {
	a, known, err := l.memory.allocate(&request, l.programPooling())
	if err != nil {
		return nil, err
	}
	if known.onDevices == nil {
		known.onDevices = make([]spans.Set, len(l.devices.all))
	}
	p := &prefetched{lowerer: l, data: d, allocation: a, known: known, lastDevice: request.Device}
	p.moving = spans.Of(0, request.Bytes)
	if local, isPartly := l.localBytes[d.usage]; isPartly {
		p.moving.End = local
		err = p.adviseRemote(false)
	} else if d.plan.movement == policy.Advice {
		p.slices = l.devices.slicesOf(d.usage)
		err = p.adviseSlices(false)
	}
	p.countMoving(1)
	return p, err
}

// countMoving adds (sign 1) or takes away (sign -1) what the data needs of each device.
func (p *prefetched) countMoving(sign int64) {
	u := p.data.usage
	if u.Device.Uses == 0 {
		return
	}
	for number, device := range p.lowerer.devices.usedBy(u) {
		p.lowerer.movingBytes[device] += sign * u.DevicePart(number).Intersect(p.moving).Len()
	}
}

// adviseRemote has the part that does not move stay on the host, where every device that uses it reaches it.
func (p *prefetched) adviseRemote(unset bool) error {
	rest := op.Range{Allocation: p.allocation, Span: spans.Span{Start: p.moving.End, End: p.data.bytes}}
	if rest.Len() == 0 {
		return nil
	}
	executor := p.lowerer.executor
	if err := executor.Advise(rest, traces.PreferredHost, unset, p.allocation.Device); err != nil {
		return err
	}
	for _, device := range p.lowerer.devices.usedBy(p.data.usage) {
		if err := executor.Advise(rest, traces.AccessedByDevice, unset, device); err != nil {
			return err
		}
	}
	return nil
}

func (p *prefetched) adviseReadMostly(unset bool) error {
	p.isReadMostly = !unset
	moving := op.Range{Allocation: p.allocation, Span: p.moving}
	return p.lowerer.executor.Advise(moving, traces.ReadMostly, unset, p.allocation.Device)
}

// newlyWanted returns the bytes of a span that would be prefetched, less those
// that earlier accesses of the same event already want.
func (p *prefetched) newlyWanted(span spans.Span) int64 {
	if p.wantedBy != p.lowerer.serial {
		p.wantedBy = p.lowerer.serial
		p.wanted = p.wanted[:0]
	}
	span = span.Intersect(p.moving)
	fresh := span.Len() - p.wanted.LenWithin(span)
	p.wanted.Add(span)
	return fresh
}

func (p *prefetched) locate(u *use) (op.Range, error) {
	own := op.Range{Allocation: p.allocation, Span: u.span}
	if u.access == nil {
		return own, nil // An explicit copy leaves pages where they are.
	}
	return own, p.bring(u)
}

// skipTransfer prefetches where the program copies, if the plan says so.
func (p *prefetched) skipTransfer(span spans.Span, to traces.Processor, stream op.Stream) error {
	if !p.data.plan.prefetchesCopies {
		return nil
	}
	return p.bring(&use{span: span, stream: stream, onDevice: to == traces.ToDevice, footprint: span.Len()})
}

// bring prefetches the moving part of a use to its side, if that is worth it.
func (p *prefetched) bring(u *use) error {
	part := op.Range{Allocation: p.allocation, Span: u.span.Intersect(p.moving)}
	if u.onDevice && p.slices != nil {
		part.Span = part.Intersect(p.slices[u.stream.Device])
	}
	if part.Len() == 0 {
		return nil
	}
	here, to := &p.known.onHost, traces.ToHost
	if u.onDevice {
		p.lastDevice = u.stream.Device
		here, to = &p.known.onDevices[p.lastDevice], traces.ToDevice
		if p.shouldBeReadMostly() {
			if err := p.adviseReadMostly(false); err != nil {
				return err
			}
		}
	}
	stream := u.stream
	if !stream.Async {
		stream.Device = p.lastDevice
	}
	p.lowerer.options.Meter.SpendOnList(max(len(p.known.onHost), len(p.known.onDevices[p.lastDevice])))
	if p.isWorthPrefetching(u, here.Covers(part.Span)) {
		for _, piece := range p.piecesToPrefetch(part.Span, *here, u.onDevice) {
			if err := p.lowerer.prefetch(op.Range{Allocation: p.allocation, Span: piece}, to, stream); err != nil {
				return err
			}
		}
		here.Add(part.Span)
	}
	p.leaveOtherSides(here, part.Span, u.onDevice)
	return nil
}

// piecesToPrefetch returns all of a span, but for a device that shares the data with others and has some of it.
// That asks only for the ends that it lacks, such as its halos, since a prefetch also pays for what is in place.
func (p *prefetched) piecesToPrefetch(span spans.Span, here spans.Set, onDevice bool) spans.Set {
	const maxPieces = 2
	whole := spans.Set{span}
	isShared := len(p.known.onDevices) > 1 && len(p.data.usage.Devices()) > 1
	if !onDevice || !isShared || p.mayBeEvicted() {
		return whole
	}
	if missing := whole.Without(here); len(missing) <= maxPieces {
		return missing
	}
	return whole
}

// leaveOtherSides notes that some pages are on one side now. Read-mostly pages keep all their copies.
func (p *prefetched) leaveOtherSides(here *spans.Set, span spans.Span, onDevice bool) {
	if p.isReadMostly {
		return
	}
	if onDevice {
		p.known.onHost.Remove(span)
	}
	for i := range p.known.onDevices {
		if there := &p.known.onDevices[i]; there != here {
			there.Remove(span)
		}
	}
}

// shouldBeReadMostly reports whether the advice is due. Only NVIDIA's driver keeps several copies.
func (p *prefetched) shouldBeReadMostly() bool {
	isNVIDIA := p.lowerer.devices.all[p.lastDevice].Vendor == machine.NVIDIA
	return p.data.plan.movement == policy.Advice && !p.isReadMostly && isNVIDIA && p.data.usage.IsReadMostly()
}

func (p *prefetched) isWorthPrefetching(u *use, isBelievedThere bool) bool {
	if !u.onDevice {
		isSparse := u.access != nil && !u.access.Dense() && u.access.Touches < u.span.Len()/faultBytes
		return !isBelievedThere && (!isSparse || p.data.plan.movement != policy.Advice)
	}
	// What does not fit would only evict itself.
	return u.footprint <= p.room() && (!isBelievedThere || p.mayBeEvicted())
}

// room returns how many bytes the device of the latest use has for data that migrates.
func (p *prefetched) room() int64 {
	l := p.lowerer
	return l.devices.all[p.lastDevice].Device.Memory - l.memory.deviceBytes[p.lastDevice]
}

// mayBeEvicted reports whether the program's data does not fit that device, so that any of it may have left.
func (p *prefetched) mayBeEvicted() bool { return p.lowerer.movingBytes[p.lastDevice] > p.room() }

func (p *prefetched) own() *op.Allocation { return p.allocation }

func (p *prefetched) release() {
	if p.lowerer.options.Pool {
		// The next buffer must not inherit this one's advice. Taking it back cannot fail.
		_ = p.adviseRemote(true)
		_ = p.adviseSlices(true)
		if p.isReadMostly {
			_ = p.adviseReadMostly(true)
			p.known = residency{} // The driver drops all copies but one.
		}
	}
	p.countMoving(-1)
	p.lowerer.release(p.allocation, p.known)
}

func (p *prefetched) digest(d *digest.Digest) {
	digestAllocation(d, p.allocation)
	p.known.digest(d)
	d.Int(int64(p.lastDevice))
	d.Bool(p.isReadMostly)
}
