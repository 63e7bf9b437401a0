package lower

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// A mirror holds data on the host and on each device that uses it, and copies
// only what a side is about to use and does not have.
type mirror struct {
	lowerer *Lowerer      `state:"constant"`
	data    *data         `state:"constant"`
	request op.Allocation `state:"constant"` // For the host's replica.
	pins    bool          `state:"constant"` // That is pinned in place.

	host    replica
	devices []replica
}

// A replica is one side's copy of the data.
type replica struct {
	allocation *op.Allocation // Nil on a side that has had no use for one.
	start      int64          `state:"constant"` // Of the part of the data that it holds.
	stale      spans.Set      // What another side has written since.

	// Only a device has these.
	newer spans.Set // What it has written, and the host lacks.
	// readBack is what the program has copied back from it since the host last used those bytes.
	readBack spans.Set
}

func (r *replica) rangeOf(part spans.Span) op.Range {
	return op.Range{Allocation: r.allocation, Span: part.Shift(-r.start)}
}

func (l *Lowerer) newMirror(d *data, request op.Allocation, pins bool) (holder, error) {
	m := &mirror{lowerer: l, data: d, request: request, pins: pins, devices: make([]replica, len(l.devices.all))}
	u := d.usage
	if u.Buffer.NeedsUpload() || u.Buffer.IsZeroed {
		// Kernels read what the program sends them, even if no write of it was seen.
		for i := range m.devices {
			m.devices[i].stale.Add(spans.Of(0, d.bytes))
		}
	}
	if u.Host.Uses > 0 || u.Device.Uses == 0 {
		if _, err := m.replicaOn(onHost); err != nil {
			return m, err
		}
	}
	if u.Device.Uses == 0 {
		return m, nil
	}
	_, err := m.replicaOn(request.Device)
	return m, err
}

// replicaOn returns the replica of a device or of the host, which it allocates if need be.
func (m *mirror) replicaOn(device int) (r *replica, err error) {
	if device == onHost {
		if m.host.allocation == nil {
			m.host.allocation, err = m.lowerer.allocateHost(m.request, m.pins)
		}
		return &m.host, err
	}
	r = &m.devices[device]
	if r.allocation == nil {
		part := m.partOn(device)
		request := m.request
		request.Memory = traces.Device
		request.Device = device
		request.Location = m.data.usage.DeviceLocation
		request.Bytes = part.Len()
		r.start = part.Start
		r.allocation, err = m.lowerer.allocateHost(request, false)
	}
	return r, err
}

func (m *mirror) partOn(device int) spans.Span {
	return m.data.usage.DevicePart(m.lowerer.devices.numberOf(device))
}

func (m *mirror) locate(u *use) (op.Range, error) {
	device := onHost
	if u.onDevice {
		device = u.stream.Device
	}
	here, err := m.replicaOn(device)
	if err != nil {
		return op.Range{}, err
	}
	m.lowerer.options.Meter.SpendOnList(max(len(m.host.stale), len(m.devices[m.request.Device].stale), len(here.stale)))
	if !u.onDevice {
		if err := m.settleReadBack(u); err != nil {
			return op.Range{}, err
		}
	}
	if !u.overwrites {
		if err := m.refresh(here, u.span, u.stream); err != nil {
			return op.Range{}, err
		}
	}
	if u.writes {
		m.noteWrite(here, u.span)
	}
	return here.rangeOf(u.span), nil
}

// noteWrite marks some bytes as stale on all sides but that of the replica which has written them.
func (m *mirror) noteWrite(writer *replica, span spans.Span) {
	writer.stale.Remove(span)
	if writer != &m.host {
		writer.newer.Add(span)
		m.host.stale.Add(span)
	}
	for i := range m.devices {
		if other := &m.devices[i]; other != writer {
			other.stale.Add(span)
			other.newer.Remove(span)
		}
	}
}

// refresh brings a span of a replica up to date. What another device wrote comes over a peer link if
// there is one, and else by way of the host.
func (m *mirror) refresh(r *replica, span spans.Span, stream op.Stream) error {
	if !r.stale.Overlaps(span) {
		return nil
	}
	if r != &m.host {
		if err := m.refreshFromPeers(r, span, stream); err != nil {
			return err
		}
	}
	for _, part := range r.stale.Within(span) {
		host, err := m.replicaOn(onHost)
		if err != nil {
			return err
		}
		for i := range m.devices {
			device := &m.devices[i]
			for _, written := range device.newer.Within(part) {
				if err := m.copy(device, host, written, stream); err != nil {
					return err
				}
			}
			device.newer.Remove(part)
		}
		host.stale.Remove(part)
		if r == host {
			continue
		}
		if err := m.copy(host, r, part, stream); err != nil {
			return err
		}
		r.stale.Remove(part)
	}
	return nil
}

// refreshFromPeers brings to a device's replica what its peers have written of a span.
func (m *mirror) refreshFromPeers(r *replica, span spans.Span, stream op.Stream) error {
	for i := range m.devices {
		peer := &m.devices[i]
		if peer == r || !m.lowerer.devices.arePeers(i, r.allocation.Device) {
			continue
		}
		for _, part := range r.stale.Within(span) {
			for _, written := range peer.newer.Within(part) {
				if err := m.copy(peer, r, written, stream); err != nil {
					return err
				}
				r.stale.Remove(written)
			}
		}
	}
	return nil
}

func (m *mirror) copy(from, to *replica, part spans.Span, stream op.Stream) error {
	source := orderedUse{bytes: from.rangeOf(part), location: addedLocation}
	target := orderedUse{bytes: to.rangeOf(part), location: addedLocation, writes: true}
	if to == &m.host && !stream.Async {
		// A program that copies a kernel's result back needs no wait between the two: the copy is the wait.
		stream.Queued = m.lowerer.followsLaunch
		m.lowerer.followsLaunch = false
	}
	return m.lowerer.transfer(source, target, stream)
}

// skipTransfer remembers what the program copies back.
func (m *mirror) skipTransfer(span spans.Span, to traces.Processor, stream op.Stream) error {
	if to == traces.ToHost && m.data.usage.IsReadBack {
		m.devices[stream.Device].readBack.Add(span.Intersect(m.partOn(stream.Device)))
	}
	return nil
}

// settleReadBack prepares a use by the host. One run does not prove that kernels never write some
// data, so what the program copies back and then reads counts as written. It makes the round trip.
func (m *mirror) settleReadBack(u *use) error {
	for device := range m.devices {
		readBack := &m.devices[device].readBack
		m.lowerer.options.Meter.SpendOnList(len(*readBack))
		parts := readBack.Within(u.span)
		readBack.Remove(u.span)
		if u.overwrites {
			continue
		}
		for _, part := range parts.Without(m.host.stale) {
			r, err := m.replicaOn(device)
			if err != nil {
				return err
			}
			if err := m.refresh(r, part, u.stream); err != nil {
				return err
			}
			r.newer.Add(part)
			m.host.stale.Add(part)
		}
	}
	return nil
}

func (m *mirror) own() *op.Allocation { return m.host.allocation }

func (m *mirror) release() {
	for _, r := range m.devices {
		m.lowerer.release(r.allocation, residency{})
	}
	m.lowerer.release(m.host.allocation, residency{})
}

func (m *mirror) digest(d *digest.Digest) {
	m.host.digest(d)
	for i := range m.devices {
		m.devices[i].digest(d)
	}
}

func (r *replica) digest(d *digest.Digest) {
	digestAllocation(d, r.allocation)
	d.Spans(r.stale)
	d.Spans(r.newer)
	d.Spans(r.readBack)
}
