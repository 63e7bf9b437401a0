// Package usage describes what a program does with its buffers, as the adviser needs to know it: which
// buffers take a policy together, who uses each and where in the source, and which of the program's
// transfers are needed. It holds only types. model.Program.Usage fills them in, from the
// same analysis that every policy rests on.
package usage

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// A Program is the usage of all buffers of a trace, at one scale.
type Program struct {
	Groups      []*Group // In the order of their first allocation.
	Divergences []Divergence
	// Events counts the events of the trace's text. It is the unit of Buffer.Born and Buffer.Died.
	Events int64
	// OpenMP means that the trace has maps, teams or parallel regions.
	OpenMP bool
	// DependsOnMaps means that some read might see another value if maps made no copies.
	DependsOnMaps bool
}

// A Group is the buffers that take one policy together. Most have one. Two are grouped where a device
// buffer stands for both, as one does that is filled from an input and copied back to an output.
// In a program of directives they are also where one kernel is given now the one and now the other, as with
// swapped pointers, since a clause on that kernel holds for both.
type Group struct {
	Buffers []*Buffer // The largest first.
	// IsPlaceable is false if a name of the group is at times that of another group's device
	// buffer, so that placing the one would place the other.
	IsPlaceable bool
}

// A Buffer is all allocations of one name, with the device buffers that stand for them.
type Buffer struct {
	Name string
	Site string
	// These are of its largest allocation.
	Item        string // How its first map clause names it, if the trace says.
	Memory      traces.Memory
	Address     *int64
	StatedBytes int64
	Bytes       float64 // At the scale.

	// IsItemPartial means that its first map leaves out some of what devices use.
	IsItemPartial bool

	Allocations float64 // How often it is allocated, without its device buffers.
	Born, Died  int64   // From its first allocation to its last free.
	// IsRecycled means that a pool could pass memory on to it, or from it.
	IsRecycled bool

	// DeviceBuffers are the names of those that stand for it.
	DeviceBuffers []string
	// IsStaged means that those hold different parts of it, at different times or on different devices.
	IsStaged bool
	// KeptBecause says why a device buffer, or the mapped copies of a host buffer, cannot become one
	// with the host's memory. It is empty if they can.
	KeptBecause string
	// MayBeChunks means that the trace cannot tell whether its transfers repeat old data or bring new.
	MayBeChunks bool

	Host   Activity
	Device Activity // Of all devices.
	// Devices is how many devices use it.
	Devices int
	// IsSharedByDevices means that they take turns with it, and had better reach it in place if they are peers.
	IsSharedByDevices bool
	// Turns is how often its use passes from one processor to another.
	Turns float64
	// BetweenKernels is what the host does with it after one kernel has used it and before another does.
	BetweenKernels HostUses
	// IsReadAtEnd means that the host reads it after the last kernel that uses it.
	IsReadAtEnd bool
	// IsOverwrittenFirst means that the first kernel to use it writes all of it, and reads none.
	IsOverwrittenFirst bool
	// IsSwapped means that one kernel writes it in some launches and only reads it in others, as with swapped pointers.
	IsSwapped bool
	// IsAsynchronous means that kernels or transfers use it on streams.
	IsAsynchronous bool
	// IsAssumed means that the trace may have missed accesses that matter: all of the kernels' are guesses, or
	// it is a variable, whose ends share their pages with others, and some access is a guess.
	IsAssumed bool

	HasMaps bool
	// IsRemapped means that its maps allocate device memory for it again and again.
	IsRemapped bool
	// HasHints means that the program prefetches it, or gives advice for it.
	HasHints bool
	// Moves counts the map items, copies and prefetches that name it.
	Moves Count
	// Transfers are the program's copies and maps that move it across the link, by line and direction.
	Transfers []Transfer
}

// A Count counts some events, with the rounds of their loops.
type Count struct {
	Total float64
	// Site is that of the most frequent, which happens Max times.
	Site string
	Max  float64
}

// Add counts an event at some site that happens so many times.
func (c *Count) Add(site string, times float64) { c.Merge(Count{Total: times, Site: site, Max: times}) }

// Merge counts the events of another count too.
func (c *Count) Merge(other Count) {
	c.Total += other.Total
	if other.Max > c.Max {
		c.Max = other.Max
		c.Site = other.Site
	}
}

// An Activity is the use that the host, or the devices, make of a buffer.
type Activity struct {
	Uses      Count
	FirstSite string
	LastSite  string
	Writes    bool
	Touched   float64 // The bytes of all its touches.
	// Busy is what it uses in the midst of the program, and not just to fill or to check the data.
	Busy spans.Set
}

// HostUses sums up some of the host's accesses to a buffer.
type HostUses struct {
	Reads  HostUse
	Writes HostUse
}

// A HostUse sums up the host's reads, or its writes.
type HostUse struct {
	Happens   bool
	IsPartial bool     // One of them leaves part of the buffer out.
	Sites     []string // The first few that are known.
}

// A Transfer sums up the copies, or the map items, of one buffer that have the same line and direction.
type Transfer struct {
	Site     string
	Op       traces.Op      // A copy, a map, or a kernel with a map clause.
	Kind     traces.MapKind // Of a map.
	ToDevice bool
	// DeviceBuffer is the other end of a copy.
	DeviceBuffer string
	Need         Need
	// Resets means that it puts older data in the place of what a kernel wrote, and a read sees that.
	Resets bool
}

// A Need says when a transfer brings a value that some read then sees.
type Need int

// The needs.
const (
	Never Need = iota
	// FirstRound is only in the first round of the innermost loop around it.
	FirstRound
	// Sometimes is at some of the places in the trace where its line runs.
	Sometimes
	Always
)

// A Divergence is proof that a read sees another value with separate memories than it would
// with one. Or else it is a map that reaches outside its allocation.
type Divergence struct {
	Kind   DivergenceKind
	Buffer *Buffer
	// IsPartial means that only part of the buffer was found to differ.
	IsPartial bool
	// NeedsUpdate means that the data is mapped when the host reads or writes it, so that
	// a target update would mend it. Otherwise it takes another type of map.
	NeedsUpdate bool
	// WriteSite and ReadSite are as file:line, if the trace has them. Of a map that is too long, ReadSite is its own.
	WriteSite string
	ReadSite  string
	// Message names the buffer, the write and the read, and says what to do.
	Message string
}

// A DivergenceKind says which transfer is missing, if the divergence is a bug.
type DivergenceKind int

// The kinds of divergence.
const (
	// MissingDownload is a read by the host of data that a kernel has written since.
	MissingDownload DivergenceKind = iota
	// MissingUpload is a write by the host that a device's copy lacks.
	MissingUpload
	// MissingBoth is a write by a kernel that another kernel does not see.
	MissingBoth
	// OutsideAllocation is a map that names more bytes than its buffer has.
	OutsideAllocation
)
