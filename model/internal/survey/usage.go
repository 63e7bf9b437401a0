package survey

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// linkLine is about what one isolated touch costs on a link, in bytes of a bulk transfer.
const linkLine = 256

// maxWalked bounds the bytes that one access covers in all its passes.
const maxWalked = 1 << 60

// A Usage is what a program does with one buffer, and with the device buffers that stand for it.
// Its times count the events of the text, and its spans are in bytes as the trace states them.
type Usage struct {
	Buffer *dataflow.Buffer
	Scale  Scale

	Born        int64
	Died        int64
	AllocatedOn int // The program's number of the device in its alloc event.

	Host   Activity
	Device Activity // Of all devices.
	// FirstDevice is the program's number of the first device whose kernels use it.
	FirstDevice int
	// DeviceLocation is the buffer_location of a copy of it on the device.
	DeviceLocation *int

	// What the program itself does to move it.
	HasMaps          bool
	HasDeviceBuffers bool // Some stand for it.
	IsUploaded       bool // By a copy.
	IsDownloaded     bool
	// IsUsedWithoutMap means that a kernel with no map of it uses it before any data directive has named it.
	IsUsedWithoutMap bool
	// IsReadBack means that the program copies it from a device, by a copy or a map, and that the
	// host then reads it. A kernel may write such data in another run, even if none did in this one.
	IsReadBack bool

	rounds           float64 // How often its alloc event runs.
	isUsedInPlace    bool    // Kernels use it under its own name.
	lastKernelMap    int64   // When a kernel's clause last named it.
	hasDataDirective bool
	firstDownload    int64
	lastHostRead     int64
	parts            []devicePart
	handovers        handovers
}

// An Activity is one kind of processor's use of a buffer, for each time that the buffer is allocated.
type Activity struct {
	Uses      float64
	First     int64 // A use in a loop begins with that loop.
	Last      int64
	LastWrite int64   // Zero if there is none. For devices, a copy from other data counts too.
	Covered   float64 // The bytes of all its ranges.
	Traffic   float64 // What its touches would send over a link.
	Atomic    bool
}

// A devicePart is what one device needs of a buffer.
type devicePart struct {
	device     int
	used       spans.Span // By its kernels and copies, and by its buffers that stand for this one.
	downloaded spans.Span
}

// ScaledBytes returns the buffer's size at the survey's scale.
func (u *Usage) ScaledBytes() int64 { return max(u.Scale.Of(u.Buffer.Bytes), 1) }

// ScaledExtent returns its size together with the device buffers that stand for it, at that scale.
func (u *Usage) ScaledExtent() int64 { return max(u.Scale.Of(u.Buffer.Extent), 1) }

// IsRead reports whether the host reads the buffer.
func (u *Usage) IsRead() bool { return u.lastHostRead > 0 }

// IsReadMostly reports whether nobody writes the buffer once a device has begun
// to use it, so that both sides can keep a copy.
func (u *Usage) IsReadMostly() bool {
	return u.Device.Uses > 0 && max(u.Host.LastWrite, u.Device.LastWrite) < u.Device.First
}

// Devices returns the program's numbers of the devices that use part of the buffer.
func (u *Usage) Devices() []int {
	var devices []int
	for _, part := range u.parts {
		if part.used.Len() > 0 {
			devices = append(devices, part.device)
		}
	}
	return devices
}

// DevicePart returns the bytes, at the survey's scale, that a copy of the buffer on one device must hold.
// That is what the device uses of it. For one device, and a program that has no copy of its own to go
// by, it is the whole buffer, as a port would write it.
func (u *Usage) DevicePart(device int) spans.Span {
	whole := spans.Of(0, u.ScaledExtent())
	i := slices.IndexFunc(u.parts, func(part devicePart) bool { return part.device == device })
	if i < 0 {
		return whole
	}
	needed := u.parts[i].used
	if u.IsReadBack {
		needed = needed.Hull(u.parts[i].downloaded)
	}
	hasOwnCopy := !present.UsesInPlace(u.Buffer.Memory) && (u.HasMaps || u.HasDeviceBuffers)
	if needed.Len() == 0 || !hasOwnCopy && len(u.parts) < 2 {
		return whole
	}
	return u.Scale.Span(needed, whole.End)
}

func (u *Usage) partOn(device int) *devicePart {
	i := slices.IndexFunc(u.parts, func(part devicePart) bool { return part.device == device })
	if i < 0 {
		i = len(u.parts)
		u.parts = append(u.parts, devicePart{device: device})
	}
	return &u.parts[i]
}

func (u *Usage) noteDevicePart(device int, span spans.Span) {
	part := u.partOn(device)
	part.used = part.used.Hull(span)
}

func (u *Usage) noteDownload(device int, r reach) {
	part := u.partOn(device)
	part.downloaded = part.downloaded.Hull(r.span)
	u.firstDownload = cmp.Or(u.firstDownload, r.begins)
	// In a loop, a read that stands before the download comes after it from the second round on.
	u.IsReadBack = u.IsReadBack || u.lastHostRead > r.begins
}

func (u *Usage) noteHostRead(now int64) {
	u.lastHostRead = now
	u.IsReadBack = u.IsReadBack || u.firstDownload > 0
}

// inherit takes over what a device buffer that stands for this one asks of its memory.
func (u *Usage) inherit(deviceBuffer *Usage) {
	u.HasDeviceBuffers = true
	u.DeviceLocation = cmp.Or(u.DeviceLocation, deviceBuffer.DeviceLocation)
}

// access adds one access of a kernel or of host code.
func (s *Survey) access(step *dataflow.Step, i int) error {
	e := step.Event
	a := &e.Accesses[i]
	own := s.usageAt(step, step.Access(i))
	first := dataflow.SpanOf(&a.Range, 0, own.Buffer.Bytes)
	last := dataflow.SpanOf(&a.Range, s.lastRounds.Innermost(), own.Buffer.Bytes)
	touched := AccessSpan(e, a, own.Buffer, first, own.Scale.Span(first, own.ScaledBytes()))
	var access op.Access
	s.Scale.ResolveAccess(&access, e, a, touched, own.Scale)
	walked := float64(max(first.Len(), last.Len())) * float64(own.Scale)
	if access.Scattered() {
		walked = float64(access.Touches) * float64(access.Element)
	}
	if walked*float64(access.Passes) > maxWalked {
		return errScale
	}

	r := s.reachOf(own, step.Access(i), first, last)
	s.details.access(r, e, a, &access)
	activity := &r.home.Host
	switch {
	case e.Op == traces.OpKernel:
		activity = &r.home.Device
		if activity.Uses == 0 {
			r.home.FirstDevice = e.Device
		}
		r.home.noteDevicePart(e.Device, r.span)
		r.home.handovers.note(e.Device, s.loop, r.times, float64(access.Len()))
		own.isUsedInPlace = true
		own.IsUsedWithoutMap = own.IsUsedWithoutMap || !own.hasDataDirective && own.lastKernelMap != s.Events
	case a.Mode.Reads():
		r.home.noteHostRead(s.Events)
	}
	if activity.Uses == 0 || r.begins < activity.First {
		activity.First = r.begins
	}
	activity.Uses += r.times
	activity.Last = s.Events
	activity.Covered += r.times * float64(access.Len())
	loads, stores := access.LinkTraffic(linkLine)
	activity.Traffic += r.times * (loads + stores)
	activity.Atomic = activity.Atomic || a.Mode == traces.Atomic
	if a.Mode.Writes() {
		activity.LastWrite = s.Events
	}
	return nil
}
