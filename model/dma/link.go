package dma

import (
	"time"

	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/machine"
)

// These index the arrays that have a value for each direction, as a device sees it.
const (
	outbound = 0
	inbound  = 1
)

// Links are all the links of a machine. Its copies, prefetches, migrations and remote accesses share them.
type Links struct {
	devices []deviceLinks

	// Whatever crosses a link to or from the host also goes through the host's memory.
	hostMemory    Shared
	hostBandwidth float64 `state:"constant"` // 0 where that cannot be the bound.
}

// deviceLinks are the links of one device.
type deviceLinks struct {
	machine *machine.Machine `state:"constant"`
	engines [2]Lane          // To and from the host. A device with one copy engine uses only the first.
	ports   [][2]Lane        // Its peer links.
}

// NewLinks returns the idle links of some devices, as machine.Machine.Devices lists them.
func NewLinks(devices []machine.Machine) *Links {
	l := new(Links)
	discrete := 0
	for i := range devices {
		m := &devices[i]
		ports := min(int(m.Link.PeerLinks), len(devices)-1)
		l.devices = append(l.devices, deviceLinks{machine: m, ports: make([][2]Lane, ports)})
		if !m.APU {
			discrete++
		}
	}
	// The rates of a lone link were measured with the host's memory behind it, and so include that bound.
	if discrete > 1 {
		l.hostBandwidth = devices[0].Host.Bandwidth
	}
	return l
}

// owner returns the device whose parameters describe a route, and the route's direction from there.
func (l *Links) owner(r Route) (device *deviceLinks, direction int) {
	if r.From == Host {
		return &l.devices[r.To.Index()], inbound
	}
	return &l.devices[r.From.Index()], outbound
}

// Bandwidth returns a route's rate for large copies, in bytes a second. It is 0 between two devices that
// have no peer link.
func (l *Links) Bandwidth(r Route) float64 {
	device, direction := l.owner(r)
	switch {
	case r.IsPeer():
		return device.machine.PeerBandwidth(l.devices[r.To.Index()].machine)
	case direction == inbound:
		return device.machine.Link.H2DBandwidth
	}
	return device.machine.Link.D2HBandwidth
}

// Latency returns how long an empty copy holds its engine.
func (l *Links) Latency(r Route) time.Duration {
	device, direction := l.owner(r)
	if direction == inbound {
		return device.machine.Link.H2DLatency
	}
	return device.machine.Link.D2HLatency
}

// CopyTime returns how long the bytes of a copy hold its engine, without the Latency. A copy to or from
// the host is slower if the other direction is busy when it starts.
//
// An engine can reach only pinned memory. CUDA therefore passes pageable memory through a staging buffer,
// and the host bounds the rate. HIP pins a large copy in place, piece by piece, on every call
// (rocblit.cpp in ROCm's CLR).
func (l *Links) CopyTime(r Route, start time.Duration, bytes int64, pinned bool) time.Duration {
	rate := l.Bandwidth(r)
	if r.IsPeer() {
		return Time(bytes, rate)
	}
	device, direction := l.owner(r)
	m := device.machine
	if device.engines[1-direction].busyAt(start) {
		rate *= m.Link.DuplexEfficiency
	}
	if pinned {
		return Time(bytes, rate)
	}
	staging := m.Host.PageableD2HBandwidth
	if direction == inbound {
		staging = m.Host.PageableH2DBandwidth
	}
	took := Time(bytes, min(rate*m.Link.PageableEfficiency, staging))
	if m.Host.RepinAbove > 0 && bytes > m.Host.RepinAbove {
		took += Time(bytes, m.Host.RegisterBandwidth)
	}
	return took
}

// AccessTimes returns how long a route and its reverse are busy when a processor's own loads and stores
// send some bytes each way. Loads ask for their data in the direction that stores take, so on a link to the
// host the two slow each other for as long as both are under way.
func (l *Links) AccessTimes(r Route, forward, backward float64) (forwardTime, backwardTime time.Duration) {
	forwardTime = Time(forward, l.accessBandwidth(r))
	backwardTime = Time(backward, l.accessBandwidth(r.Reverse()))
	if r.IsPeer() {
		return forwardTime, backwardTime
	}
	device, _ := l.owner(r)
	contention := float64(min(forwardTime, backwardTime)) * (1/device.machine.Link.AccessDuplex - 1)
	return Nanoseconds(float64(forwardTime) + contention), Nanoseconds(float64(backwardTime) + contention)
}

func (l *Links) accessBandwidth(r Route) float64 {
	device, direction := l.owner(r)
	link := &device.machine.Link
	switch {
	case r.IsPeer():
		return l.Bandwidth(r) * link.PeerAccessFactor
	case direction == inbound:
		return link.H2DBandwidth * link.ReadEfficiency
	}
	return link.D2HBandwidth * link.WriteEfficiency
}

// IdleTime returns how long the traffic of one processor takes while nothing else uses the links. Its legs
// run side by side, but for those that share a port.
func (l *Links) IdleTime(traffic Traffic) time.Duration {
	var longest time.Duration
	for _, leg := range traffic {
		busy := leg.Busy
		for _, other := range traffic {
			if other.Route != leg.Route && l.sharePort(leg.Route, other.Route) {
				busy = min(busy+other.Busy, Longest)
			}
		}
		longest = max(longest, busy)
	}
	return longest
}

func (l *Links) sharePort(a, b Route) bool {
	if !a.IsPeer() || !b.IsPeer() {
		return false
	}
	aSending, aReceiving := l.portsOf(a)
	bSending, bReceiving := l.portsOf(b)
	return aSending == bSending || aReceiving == bReceiving
}

// Occupy books each leg of an operation from ready on, and returns when the last is through. Nothing may
// be ready before now, which must not go back from one call to the next.
func (l *Links) Occupy(now, ready time.Duration, traffic Traffic) time.Duration {
	end := ready
	for _, leg := range traffic {
		if leg.Route.IsPeer() {
			end = max(end, l.occupyPeerLink(ready, leg))
		} else {
			end = max(end, l.occupyHostLink(now, ready, leg))
		}
	}
	return end
}

func (l *Links) occupyHostLink(now, ready time.Duration, leg Leg) time.Duration {
	device, direction := l.owner(leg.Route)
	if device.machine.Link.CopyEngines == 1 {
		direction = 0
	}
	end := device.engines[direction].Book(ready, leg.Busy)
	if l.hostBandwidth == 0 || device.machine.APU {
		return end
	}
	return l.hostMemory.Book(now, end-leg.Busy, leg.Busy, l.Bandwidth(leg.Route)/l.hostBandwidth)
}

func (l *Links) occupyPeerLink(ready time.Duration, leg Leg) time.Duration {
	sending, receiving := l.portsOf(leg.Route)
	return max(sending.Book(ready, leg.Busy), receiving.Book(ready, leg.Busy))
}

// portsOf returns the lanes at the two ends of a route between peers. Behind a switch a device has one
// port for all its peers, and in a mesh one for each.
func (l *Links) portsOf(r Route) (sending, receiving *Lane) {
	from := l.devices[r.From.Index()].ports
	to := l.devices[r.To.Index()].ports
	// Each of a device's peers lies at another distance from it, round the ring of devices.
	peer := (int(r.To-r.From)+len(l.devices))%len(l.devices) - 1
	return &from[peer%len(from)][outbound], &to[peer%len(to)][inbound]
}

// Digest adds the bookings that outlast now. It is for package model, which stops replaying a loop once
// the digest recurs.
func (l *Links) Digest(d *digest.Digest, now time.Duration) {
	for i := range l.devices {
		device := &l.devices[i]
		for direction := range device.engines {
			device.engines[direction].Digest(d, now)
			for port := range device.ports {
				device.ports[port][direction].Digest(d, now)
			}
		}
	}
	l.hostMemory.Digest(d, now)
}
