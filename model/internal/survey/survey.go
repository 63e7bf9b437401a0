// Package survey sums up how a program uses each of its buffers: how often, how much
// and when, on the host and on each device. That is all that an oracle policy or the
// adviser knows of the future. A use of a device buffer counts for the host buffer
// that package dataflow has found it to stand for.
package survey

import (
	"errors"
	"fmt"
	"math"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/present"
	"github.com/usmsim/usmsim/traces"
)

// Each row of a replay keeps about a kilobyte for a live buffer, and some hundred bytes for a freed one.
const (
	maxLive        = 250_000
	maxAllocations = 1_000_000
)

// maxRounds keeps the product of nested loops' counts finite.
const maxRounds = 1e30

var (
	errScale = errors.New("at this scale the event passes the limit on sizes (1 PiB) or on touches")
	errLive  = fmt.Errorf("more than %d buffers are alive at once, which is more than usmsim follows; "+
		"free those that are done with, or make many small buffers one, with an offset in each access", maxLive)
	errAllocations = fmt.Errorf("the trace has more than %d alloc events, which is more than usmsim follows; "+
		"put those that recur into a repeat, or keep a shorter part of the run", maxAllocations)
)

// A Catalog knows the buffer that each alloc event creates.
type Catalog interface {
	Allocated(alloc dataflow.Position) *dataflow.Buffer
}

// A Survey is the usage of all buffers of a valid trace, at one scale.
type Survey struct {
	Scale Scale
	// Usages are indexed as the buffers of the data flow are.
	Usages []*Usage
	// Events counts the events of the text. It is also the unit of every time in a Usage.
	Events int64
	// PeakBytes is the most bytes that are allocated at once.
	PeakBytes float64
	// PeakBuffers is the most buffers that are alive at once.
	PeakBuffers int

	// OpenMP means that the trace has maps, teams or parallel regions.
	OpenMP bool
	// These say whether the program has such events of its own.
	HasPrefetches  bool
	HasAdvice      bool
	HasAsyncCopies bool

	catalog     Catalog
	details     *detailer // Nil unless the adviser has asked.
	live        dataflow.Slots[Usage]
	liveBuffers int
	liveBytes   float64
	allocations int

	loop *loop // The innermost around the current event.
	// firstRounds and lastRounds have the first and the last round of each loop around it.
	firstRounds dataflow.Rounds
	lastRounds  dataflow.Rounds
}

// A loop is a repeat, or at depth 0 the whole trace.
type loop struct {
	outer  *loop
	depth  int
	start  int64
	rounds float64 // With those of the loops around it.
}

// New returns a survey that has seen no event, of a problem whose size is multiplied by a factor.
func New(catalog Catalog, scale float64) *Survey {
	return &Survey{Scale: Scale(scale), catalog: catalog, loop: &loop{rounds: 1}}
}

// Of returns the usage of a buffer.
func (s *Survey) Of(b *dataflow.Buffer) *Usage { return s.Usages[b.Index] }

// Add takes the trace's next step. It refuses a trace that passes the limits, before any row has spent memory on it.
func (s *Survey) Add(step *dataflow.Step) error {
	e := step.Event
	s.Events++
	s.OpenMP = s.OpenMP || len(e.Maps) > 0 || e.Teams > 0 || e.Parallel != nil
	for i := range e.Maps {
		s.mapItem(step, i)
	}
	var err error
	switch e.Op {
	case traces.OpAlloc:
		err = s.allocate(step)
	case traces.OpFree:
		s.free(step)
	case traces.OpHost, traces.OpKernel:
		for i := 0; i < len(e.Accesses) && err == nil; i++ {
			err = s.access(step, i)
		}
	case traces.OpCopy:
		s.copy(step)
	case traces.OpPrefetch:
		s.HasPrefetches = true
		s.details.hint(s.usageAt(step, step.Position), e)
	case traces.OpAdvise:
		s.HasAdvice = true
		s.details.hint(s.usageAt(step, step.Position), e)
	case traces.OpRepeat:
		return s.repeat(step)
	}
	if err != nil {
		return &traces.Error{Position: e.Position, Cause: err}
	}
	return nil
}

func (s *Survey) repeat(step *dataflow.Step) error {
	outer := s.loop
	rounds := min(outer.rounds*float64(step.Event.Count), maxRounds)
	s.loop = &loop{outer: outer, depth: outer.depth + 1, start: s.Events, rounds: rounds}
	s.firstRounds = append(s.firstRounds, 0)
	s.lastRounds = append(s.lastRounds, step.Event.Count-1)
	for i := range step.Body {
		if err := s.Add(&step.Body[i]); err != nil {
			return err
		}
	}
	s.loop = outer
	s.firstRounds = s.firstRounds[:outer.depth]
	s.lastRounds = s.lastRounds[:outer.depth]
	return nil
}

// usage returns the usage of a buffer, which a device buffer may need before its home is allocated.
func (s *Survey) usage(b *dataflow.Buffer) *Usage {
	for len(s.Usages) <= b.Index {
		s.Usages = append(s.Usages, nil)
	}
	if s.Usages[b.Index] == nil {
		s.Usages[b.Index] = &Usage{Buffer: b, Scale: s.Scale.forBuffer(b.Bytes)}
	}
	return s.Usages[b.Index]
}

// usageAt returns that of the live buffer at one of a step's positions.
func (s *Survey) usageAt(step *dataflow.Step, use dataflow.Position) *Usage {
	return s.live[step.Slot(use)]
}

func (s *Survey) allocate(step *dataflow.Step) error {
	e := step.Event
	b := s.catalog.Allocated(step.Position)
	u := s.usage(b)
	if u.Born == 0 {
		u.Born = s.Events
		u.rounds = s.loop.rounds
		u.AllocatedOn = e.Device
	}
	u.Died = math.MaxInt64
	if b.Memory != traces.Pinned && b.Memory != traces.Managed && e.Location != nil {
		u.DeviceLocation = e.Location
	}
	if len(b.Homes) > 0 && !b.IsStaging() {
		// A device buffer that always stands for the same range says how much of its home the device needs.
		home, offset := b.Home(step.Position, nil)
		s.usage(home).noteDevicePart(e.Device, spans.Of(offset, b.Bytes))
	}
	for _, home := range b.Homes {
		s.usage(home).inherit(u)
	}
	s.details.allocate(u, e)
	s.live.Set(step.Slot(step.Position), u)
	s.liveBuffers++
	s.allocations++
	s.liveBytes += float64(u.ScaledBytes())
	s.PeakBuffers = max(s.PeakBuffers, s.liveBuffers)
	s.PeakBytes = max(s.PeakBytes, s.liveBytes)
	switch {
	case u.ScaledBytes() > units.PiB:
		return errScale
	case s.liveBuffers > maxLive:
		return errLive
	case s.allocations > maxAllocations:
		return errAllocations
	default:
		return nil
	}
}

func (s *Survey) free(step *dataflow.Step) {
	u := s.usageAt(step, step.Position)
	u.Died = s.Events
	s.liveBytes -= float64(u.ScaledBytes())
	s.details.free(u)
	s.live.Set(step.Slot(step.Position), nil)
	s.liveBuffers--
}

// A reach is all that one use covers in any round, in the buffer that it counts for.
type reach struct {
	home *Usage
	span spans.Span
	// begins is when the use begins: with the outermost loop that the memory outlives.
	begins int64
	// times is how often it happens, for each time that the memory is allocated.
	times float64
}

// reachOf resolves a use of some buffer. A range that steps is farthest out in its first round or
// its last, which are the spans given.
func (s *Survey) reachOf(own *Usage, use dataflow.Position, first, last spans.Span) reach {
	home, firstOffset := own.Buffer.Home(use, s.firstRounds)
	_, lastOffset := own.Buffer.Home(use, s.lastRounds)
	covered := first.Hull(last)
	r := reach{home: s.usage(home), span: covered.Shift(firstOffset).Hull(covered.Shift(lastOffset)), begins: s.Events}

	// Merged memory lives as long as either buffer does.
	oldest := own
	if r.home.Born > 0 && r.home.Born < own.Born {
		oldest = r.home
	}
	for l := s.loop; l.start > oldest.Born; l = l.outer {
		r.begins = l.start
	}
	r.times = s.loop.rounds / oldest.rounds
	return r
}

// reachOfRange is reachOf for the range of an access or of a map item.
func (s *Survey) reachOfRange(own *Usage, r *traces.Range, use dataflow.Position) reach {
	first := dataflow.SpanOf(r, 0, own.Buffer.Bytes)
	last := dataflow.SpanOf(r, s.lastRounds.Innermost(), own.Buffer.Bytes)
	return s.reachOf(own, use, first, last)
}

func (s *Survey) mapItem(step *dataflow.Step, i int) {
	e := step.Event
	item := &e.Maps[i]
	own := s.usageAt(step, step.MapItem(i, false))
	r := s.reachOfRange(own, &item.Range, step.MapItem(i, false))
	own.HasMaps = true
	own.hasDataDirective = own.hasDataDirective || e.Op == traces.OpMap
	own.lastKernelMap = s.Events
	switch {
	case item.Type == traces.MapFirstprivate:
		// The host reads it, to pass it to the kernel.
		s.details.hostUse(r, e.Site, traces.Read)
		r.home.noteHostRead(s.Events)
	case present.Copies(item, traces.MapFrom):
		r.home.noteDownload(e.Device, r)
	}
	s.details.mapItem(r, e, item)
}

func (s *Survey) copy(step *dataflow.Step) {
	e := step.Event
	from, to := s.usageAt(step, step.Source()), s.usageAt(step, step.Target())
	firstFrom, firstTo := dataflow.CopySpans(e, 0, from.Buffer.Bytes, to.Buffer.Bytes)
	lastFrom, lastTo := dataflow.CopySpans(e, s.lastRounds.Innermost(), from.Buffer.Bytes, to.Buffer.Bytes)
	source := s.reachOf(from, step.Source(), firstFrom, lastFrom)
	target := s.reachOf(to, step.Target(), firstTo, lastTo)
	s.HasAsyncCopies = s.HasAsyncCopies || e.Stream != nil
	s.details.move(source.home, e)
	if target.home != source.home {
		s.details.move(target.home, e)
	}

	fromDevice, toDevice := from.Buffer.Memory == traces.Device, to.Buffer.Memory == traces.Device
	from.IsUploaded = from.IsUploaded || toDevice && !fromDevice
	to.IsDownloaded = to.IsDownloaded || fromDevice && !toDevice
	if IsOnDevice(from.Buffer, to.Buffer) {
		source.home.noteDevicePart(from.AllocatedOn, source.span)
	}
	if IsOnDevice(to.Buffer, from.Buffer) {
		target.home.noteDevicePart(to.AllocatedOn, target.span)
	}
	if source.home == target.home && source.span == target.span {
		if fromDevice && !toDevice {
			target.home.noteDownload(from.AllocatedOn, target)
		}
		return
	}

	// A copy that no policy drops reads and writes as any other work does.
	target.home.Device.LastWrite = s.Events
	s.details.copyEnd(source, e, fromDevice, traces.Read)
	s.details.copyEnd(target, e, toDevice, traces.Write)
	if !fromDevice {
		source.home.noteHostRead(s.Events)
	}
}

// IsOnDevice reports whether one end of a copy is on a device. Managed memory is on whichever side the other end is,
// and on the device if that is managed too, as when a solver copies its new grid over the old.
func IsOnDevice(end, other *dataflow.Buffer) bool {
	if end.Memory == traces.Managed {
		return other.Memory == traces.Device || other.Memory == traces.Managed
	}
	return end.Memory == traces.Device
}
