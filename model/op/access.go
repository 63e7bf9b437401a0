package op

import (
	"math"
	"math/bits"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// HostLine is the bytes of a cache line on the CPU.
const HostLine = 64

// An Access is a trace's access with its defaults filled in.
type Access struct {
	Range
	Mode    traces.Mode
	Pattern traces.Pattern
	Element int64 // The bytes of one touch.
	Stride  int64 // From one touch to the next; Element unless there are gaps.
	Touches int64 // In one pass.
	Passes  int64
	Reuse   float64 // Multiplies the traffic, for bytes that a pass loads more than once.
	Seed    int64   // Of a random access.
	Offsets []int64 // Of a listed access.
	// Stages are those of a random access. Package migration lays them out, since their order depends on the device.
	Stages []traces.Stage
	// OffsetScale multiplies the listed offsets, and the parts of stages.
	OffsetScale float64
	Summary     Summary
	// GrazingTouches is not zero if only pages were seen, and the kernel has too few threads to be charged for
	// all their bytes. Its traffic is then that of so many isolated touches. It still needs every page.
	GrazingTouches int64
	// IsInexact means that a kernel may use fewer of these bytes: they are a guess, or only pages were seen.
	IsInexact bool
}

// NewAccess resolves an access whose range is known. It has no allocation yet.
func NewAccess(a *traces.Access, span spans.Span) Access {
	var access Access
	access.Set(a, span)
	return access
}

// Set is NewAccess in place.
func (a *Access) Set(stated *traces.Access, span spans.Span) {
	*a = Access{}
	a.Span = span
	a.Mode = stated.Mode
	a.Pattern = traces.Sequential
	if stated.Pattern != "" {
		a.Pattern = stated.Pattern
	}
	a.Element = min(traces.DefaultElement, span.Len())
	if stated.Element != 0 {
		a.Element = min(stated.Element, span.Len())
	}
	a.Stride = max(min(stated.Stride, span.Len()), a.Element)
	a.Passes = max(stated.Passes, 1)
	a.Reuse = 1
	if stated.Reuse > 1 {
		a.Reuse = stated.Reuse
	}
	a.OffsetScale = 1
	switch a.Pattern {
	case traces.Random:
		a.Touches = stated.Count
		a.Seed = stated.Seed
		a.Stages = stated.Stages
	case traces.Listed:
		a.Offsets = stated.Offsets
		a.Touches = int64(len(stated.Offsets))
	default:
		a.Touches = (span.Len() + a.Stride - 1) / a.Stride
	}
}

// Scattered reports whether the touches come in no order of address.
func (a *Access) Scattered() bool { return a.Pattern == traces.Random || a.Pattern == traces.Listed }

// Dense reports whether every byte of the range is touched.
func (a *Access) Dense() bool { return !a.Scattered() && a.Stride == a.Element }

// Overwrites reports whether nothing of the range's earlier content is needed.
func (a *Access) Overwrites() bool { return a.Mode == traces.Write && a.Dense() }

// Traffic returns the bytes that the access moves in one direction through a
// memory or link where no isolated touch costs less than line bytes.
func (a *Access) Traffic(line int64) float64 {
	pass := float64(a.Len())
	if !a.Dense() {
		touch := max(a.Element, line)
		if !a.Scattered() {
			touch = min(touch, a.Stride)
		}
		pass = float64(a.Touches) * float64(touch)
	}
	if a.GrazingTouches > 0 {
		pass = min(pass, float64(a.GrazingTouches)*float64(max(traces.DefaultElement, line)))
	}
	return pass * float64(a.Passes) * a.Reuse
}

// Steps returns how often some threads must go to memory one after another for
// the access, and the share of those steps that need a new cache line.
func (a *Access) Steps(threads int64) (count, missRate float64) {
	if a.GrazingTouches > 0 {
		return math.Ceil(float64(a.GrazingTouches) / float64(threads)), 1
	}
	count = math.Ceil(float64(a.Touches) * float64(a.Passes) * a.Reuse / float64(threads))
	if a.Scattered() {
		return count, 1
	}
	return count, min(1, float64(threads)*float64(a.Stride)/traces.LineBytes)
}

// Directions returns 2 for an access that both loads and stores, else 1.
func (a *Access) Directions() float64 {
	if a.Mode.Reads() && a.Mode.Writes() {
		return 2
	}
	return 1
}

// Offset returns where touch i of a scattered access lies in its range.
func (a *Access) Offset(i int64) int64 {
	if a.Pattern == traces.Listed {
		return min(int64(float64(a.Offsets[i])*a.OffsetScale), a.Len()-a.Element)
	}
	return a.RandomElement(i, a.Len()/a.Element) * a.Element
}

// StagePart returns the whole elements that a part of a stage covers, as bytes from the start of the range.
func (a *Access) StagePart(part traces.Part) spans.Span {
	inElements := func(offset int64) float64 { return float64(offset) * a.OffsetScale / float64(a.Element) }
	end := min(int64(math.Ceil(inElements(part.Offset+part.Bytes))), a.Len()/a.Element)
	first := min(int64(inElements(part.Offset)), end-1)
	return spans.Span{Start: first * a.Element, End: end * a.Element}
}

// Draw fills offsets with those of a random access, from some touch on.
func (a *Access) Draw(first int64, offsets []int64) {
	elements := a.Len() / a.Element
	for i := range offsets {
		offsets[i] = a.RandomElement(first+int64(i), elements) * a.Element
	}
}

// RandomElement returns which of so many elements touch i of a random access falls on. The generator is
// SplitMix64, which needs no state, so any touch can be found at once.
func (a *Access) RandomElement(i, elements int64) int64 {
	x := uint64(a.Seed)*0xd1342543de82ef95 + uint64(i+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	element, _ := bits.Mul64(x^x>>31, uint64(elements))
	return int64(element)
}
