package dataflow

import (
	"cmp"
	"slices"
	"sort"

	"github.com/usmsim/usmsim/traces"
)

// A Buffer is what one alloc event creates, however often it runs.
type Buffer struct {
	Index  int // In Flow.Buffers.
	Name   string
	Site   string
	Memory traces.Memory
	Bytes  int64 // As the trace states them.

	// Extent is Bytes, or more where a device buffer that stands for this one hangs over its end.
	Extent int64
	// Group has the buffers that become one with this one, or that share a staging buffer with it.
	Group *Group
	// Homes are the host buffers that a device buffer stands for. It has none if it needs its own memory.
	Homes []*Buffer
	// CrossesLink means that it is one end of a copy between a device buffer and a host buffer.
	CrossesLink bool
	// Mapped means that maps make copies of it on a device.
	Mapped bool
	// IsRemapped means that one of its allocations gets such a copy on the same device more than once.
	IsRemapped bool
	// UsedUnmapped means that some kernel uses its host memory in place.
	UsedUnmapped bool
	// AlwaysClose means that every one of those copies is made by a map with the close modifier.
	AlwaysClose bool
	// Separate, unless it is nil, says why a device buffer, or the mapped copies of a host
	// buffer, cannot become one with the host's memory.
	Separate *Conflict
	// Transfers are the program's copies and maps that move it across the link, one for each
	// line and direction. A copy is listed at its host end.
	Transfers []*Transfer
	// IsUnknown means that following its values took too long, so any of its transfers may be needed.
	IsUnknown bool
	// MayBeChunks means that the trace cannot tell whether its transfers repeat old data or bring new.
	MayBeChunks bool
	// IsZeroed means that it starts with zeros, which nothing has written.
	IsZeroed bool
	// StatedGranule is the granule of its alloc event, or 0.
	StatedGranule int64

	born    Position
	granule int64 // What its observed accesses are rounded out to.
	// isTracked means that it is copied or has maps, so its values are followed.
	isTracked    bool
	hasMaps      bool
	isObserved   bool // One of its accesses is, and was rounded to the granule.
	isDownloaded bool // It is device memory that is copied to the host.
	// guesses are the ways in which a device buffer may stand for host buffers. The first is in force.
	guesses []guess
}

// A Group is buffers that take one policy together.
type Group struct {
	// Buffers has the host buffers first, and then the device buffers that stand for them.
	Buffers []*Buffer

	// These say whether any of them is on the stack or static, is host_only, or has MayBeChunks.
	HasFixedMemory bool
	HasHostOnly    bool
	MayBeChunks    bool
}

func (g *Group) add(b *Buffer) {
	g.Buffers = append(g.Buffers, b)
	g.HasFixedMemory = g.HasFixedMemory || IsFixed(b.Memory)
	g.HasHostOnly = g.HasHostOnly || b.Memory == traces.HostOnly
	g.MayBeChunks = g.MayBeChunks || b.MayBeChunks
}

// IsFixed reports whether memory comes from no allocator that could be replaced.
func IsFixed(memory traces.Memory) bool { return memory == traces.Stack || memory == traces.Static }

// A binding says that byte x of a device buffer is byte x+offset of its home. In a loop
// over chunks, the offset moves by step in each round of the loop at some depth.
type binding struct {
	home   *Buffer
	offset int64
	step   int64
	depth  int
}

// A guess gives each use of a device buffer a binding. Its entries are in the order of
// the text, and each holds up to the next.
type guess []boundFrom

type boundFrom struct {
	position Position
	binding  binding
}

// Home returns the buffer whose memory a use of b stands for, and how far its bytes are shifted
// there. That is b itself, unless it is a device buffer that can be merged.
func (b *Buffer) Home(use Position, rounds Rounds) (home *Buffer, offset int64) {
	if len(b.guesses) == 0 {
		return b, 0
	}
	entries := b.guesses[0]
	after := sort.Search(len(entries), func(i int) bool { return entries[i].position > use })
	bound := entries[max(after-1, 0)].binding
	if bound.step != 0 && bound.depth < len(rounds) {
		return bound.home, bound.offset + bound.step*rounds[bound.depth]
	}
	return bound.home, bound.offset
}

// IsStaging reports whether a device buffer stands for different host ranges at different times.
func (b *Buffer) IsStaging() bool {
	return len(b.guesses) > 0 && (len(b.guesses[0]) > 1 || b.guesses[0][0].binding.step != 0)
}

// NeedsUpload reports whether a device reads any value that one of the buffer's uploads has brought.
func (b *Buffer) NeedsUpload() bool {
	return slices.ContainsFunc(b.Transfers, func(t *Transfer) bool { return t.ToDevice && t.Need > Needless })
}

// A catalog creates the buffers of a trace, in its first pass.
type catalog struct {
	buffers []*Buffer
	byAlloc map[Position]*Buffer

	live  Slots[Buffer]
	freed map[reusable]*Buffer // Within the current top-level event.
	loops []Position           // The starts of those around the current event.

	hasTransfers bool
}

// A reusable is what an alloc in a loop must share with a freed buffer to take its place.
type reusable struct {
	name   string
	bytes  int64
	memory traces.Memory
}

// defaultGranule is the recorder's, and also the size of the driver's large pages, which profiles show.
const defaultGranule = 64 << 10

func (c *catalog) add(step *Step) {
	e := step.Event
	bufferAt := func(use Position) *Buffer { return c.live[step.Slot(use)] }
	for i := range e.Maps {
		if b := bufferAt(step.MapItem(i, false)); e.Maps[i].Type != traces.MapFirstprivate && canBeMapped(b) {
			b.hasMaps = true
			b.isTracked = true
			c.hasTransfers = true
		}
	}
	for i := range e.Accesses {
		if a := &e.Accesses[i]; isObserved(e, a) && !a.Exact {
			bufferAt(step.Access(i)).isObserved = true
		}
	}
	switch e.Op {
	case traces.OpAlloc:
		c.allocate(step)
	case traces.OpFree:
		b := bufferAt(step.Position)
		c.live.Set(step.Slot(step.Position), nil)
		if len(c.loops) > 0 {
			c.freed[reusable{name: b.Name, bytes: b.Bytes, memory: b.Memory}] = b
		}
	case traces.OpCopy:
		from, to := bufferAt(step.Source()), bufferAt(step.Target())
		from.isTracked = true
		to.isTracked = true
		if crossesLink(from, to) {
			from.CrossesLink = true
			to.CrossesLink = true
			from.isDownloaded = from.Memory == traces.Device
			c.hasTransfers = true
		}
	case traces.OpRepeat:
		c.loops = append(c.loops, step.Position)
		for i := range step.Body {
			c.add(&step.Body[i])
		}
		c.loops = c.loops[:len(c.loops)-1]
		if len(c.loops) == 0 {
			clear(c.freed)
		}
	}
}

// allocate creates a buffer. A loop that frees a buffer from before it and allocates it again goes
// on to use the new one as it did the old, so both alloc events give the same Buffer.
func (c *catalog) allocate(step *Step) {
	e := step.Event
	memory := cmp.Or(e.Memory, traces.Heap)
	b := c.freed[reusable{name: e.Buffer, bytes: e.Bytes, memory: memory}]
	if b == nil || b.born > c.loops[len(c.loops)-1] {
		b = &Buffer{
			Index:         len(c.buffers),
			Name:          e.Buffer,
			Site:          e.Site,
			Memory:        memory,
			Bytes:         e.Bytes,
			Extent:        e.Bytes,
			MayBeChunks:   e.MayBeChunks,
			IsZeroed:      e.Zeroed,
			StatedGranule: e.Granule,
			born:          step.Position,
			granule:       cmp.Or(e.Granule, defaultGranule),
		}
		c.buffers = append(c.buffers, b)
	}
	c.live.Set(step.Slot(step.Position), b)
	c.byAlloc[step.Position] = b
}

func crossesLink(from, to *Buffer) bool {
	return (from.Memory == traces.Device) != (to.Memory == traces.Device)
}
