package lower

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// single holds data in one allocation, parts of which maps may copy to the device.
type single struct {
	lowerer    *Lowerer `state:"constant"`
	data       *data    `state:"constant"`
	allocation *op.Allocation
}

func (l *Lowerer) newSingle(d *data, request op.Allocation, pins bool) (holder, error) {
	if pins {
		d.pinned.Add(spans.Of(0, request.Bytes))
	}
	a, err := l.allocateHost(request, pins)
	return &single{lowerer: l, data: d, allocation: a}, err
}

// newSingleOnStream is newSingle for an alloc event that is a cudaMallocAsync.
func (l *Lowerer) newSingleOnStream(d *data, request op.Allocation, e *traces.Event) (holder, error) {
	request.StreamOrdered = true
	threshold := e.ReleaseThreshold
	if l.options.Pool {
		threshold = traces.MaxReleaseThreshold
	}
	a, err := l.memory.allocateOnStream(request, l.streamOf(e, request.Device), threshold)
	return &single{lowerer: l, data: d, allocation: a}, err
}

func (s *single) own() *op.Allocation { return s.allocation }

func (s *single) skipTransfer(spans.Span, traces.Processor, op.Stream) error { return nil }

func (s *single) locate(u *use) (op.Range, error) {
	own := op.Range{Allocation: s.allocation, Span: u.span}
	switch {
	case u.access == nil:
		return own, nil // A copy reaches any memory.
	case u.onDevice:
		return own, s.checkDeviceAccess(u)
	default:
		return own, s.checkHostAccess(u)
	}
}

func (s *single) checkHostAccess(u *use) error {
	owner := &s.lowerer.devices.all[s.allocation.Device]
	if s.allocation.Memory != traces.Device || owner.Link.DeviceVisible {
		return nil
	}
	return op.Fail(result.IllegalAccess,
		"%s touches %q, which is device memory; copy it to the host first, or make it managed",
		describe(u.event), s.data.name())
}

func (s *single) checkDeviceAccess(u *use) error {
	devices := &s.lowerer.devices
	device := &devices.all[u.stream.Device]
	if s.allocation.Memory == traces.Device {
		return devices.checkPeerAccess(u.event, s.data.name(), u.stream.Device, s.allocation.Device)
	}
	if !op.IsPageable(s.allocation.Memory) || s.data.pinned.Covers(u.span) || device.ReachesPageable() {
		return nil
	}
	if err := devices.supports(u.stream.Device, &s.data.plan); err != nil {
		return err
	}
	if present.SharesMemory(devices.requires) {
		return op.Fail(result.IllegalAccess, "%s touches %q, which is %s memory. The program requires unified "+
			"memory, so its maps copy nothing, and the %s runtime uses a device that lacks it: %s",
			describe(u.event), s.data.name(), s.data.usage.Buffer.Memory, s.lowerer.options.Runtime,
			remedyForRequires(device))
	}
	otherwise := ""
	if device.CanXNACK() {
		otherwise = ", or run with HSA_XNACK=1"
	}
	item := s.data.name()
	if strings.Contains(item, ":") {
		item = "..." // A recording names a buffer by its line where it knows no variable.
	}
	mapType := traces.MapTo
	if u.writes {
		mapType = traces.MapToFrom
	}
	return op.Fail(result.IllegalAccess, "%s touches %q, which is unmapped %s memory; add map(%s: %s)%s",
		describe(u.event), s.data.name(), s.data.usage.Buffer.Memory, mapType, item, otherwise)
}

// describe names an event for a verdict's reason.
func describe(e *traces.Event) string {
	text := string(e.Op)
	switch e.Op {
	case traces.OpMap:
		text = fmt.Sprintf("the %s map", e.Kind)
	case traces.OpHost:
		text = "host code"
	}
	if e.Name != "" {
		text += fmt.Sprintf(" %q", e.Name)
	}
	if e.Site != "" || e.Position.Line > 0 {
		text += " at " + cmp.Or(e.Site, fmt.Sprint("line ", e.Position.Line))
	}
	return text
}

func (s *single) release() { s.lowerer.release(s.allocation, residency{}) }

func (s *single) digest(d *digest.Digest) { digestAllocation(d, s.allocation) }
