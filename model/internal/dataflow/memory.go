package dataflow

import (
	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/present"
)

// A write is one execution of an access that writes. The rounds of a loop share one
// as long as they write next to each other, so that their bytes stay one piece.
type write struct {
	position Position
	use      Use
	home     *Buffer
	span     spans.Span // In its home.
	evidence evidence
	serial   int64 // Later writes have higher ones.
	// beneath is set for a sparse write. It is the last dense write of the same bytes, most of which are still there.
	beneath *write
	// wasMapped means that a device had a copy of some of the bytes at the time.
	wasMapped bool
}

// An origin says where some bytes come from: byte x holds what a write put at x+shift of
// its home. The zero origin is memory that was never written, which a read may find anything in.
type origin struct {
	write *write
	shift int64
}

// use describes the write, if there is one.
func (o origin) use() Use {
	if o.write == nil {
		return Use{}
	}
	return o.write.use
}

// moved returns the origin of the same bytes at addresses that are higher by some distance.
func (o origin) moved(distance int64) origin {
	if o.write != nil {
		o.shift -= distance
	}
	return o
}

// content is what some bytes of one of the program's separate memories hold.
type content struct {
	origin   origin
	delivery delivery
	// nearTransfer marks the bytes around a partial transfer, as far as accesses are rounded. A
	// program that copies a halo row seems to use its neighbours too, and they are rightly stale.
	nearTransfer bool
}

// A delivery is the transfer that brought some bytes, and that is needed if they are read.
type delivery struct {
	transfer *Transfer // Nil if they were written in place.
	position Position
	need     Need
	resets   bool
}

// mergedContent is what some bytes of a merged memory hold.
type mergedContent struct {
	origin origin
	// writer is the buffer through which they were written, which is to blame if another loses its value.
	writer *Buffer
}

// A bufferState is the memories of one buffer during a check.
type bufferState struct {
	buffer *Buffer

	own    spans.Map[content]
	mapped present.Table[spans.Map[content]]
	// lastUpload and lastDownload spare most transfers the search for their line.
	lastUpload   *Transfer
	lastDownload *Transfer
	// wasMappedOn has the devices on which this allocation has had a section.
	wasMappedOn []int

	// merged is the one memory of a home, which lasts as long as it has users: the buffer
	// itself, and the device buffers that always stand for it.
	merged spans.Map[mergedContent]
	users  int

	// rejected says why the buffer's guess has failed in this check, if it has.
	rejected *Conflict
	// isUndefined means that the runtime refuses one of its maps, or that a kernel runs off
	// a mapped section. The program then fails as it is, and has no values to keep.
	isUndefined bool
	// isAbandoned means that its values are no longer followed.
	isAbandoned bool
}

func (s *bufferState) isFollowed() bool { return s.buffer.isTracked && !s.isAbandoned }

// A place is where one use finds its bytes, in both sets of memories.
type place struct {
	state  *bufferState
	memory *spans.Map[content] // The buffer's own, or a mapped section's.
	span   spans.Span

	home   *bufferState
	offset int64 // From span to the same bytes in the home.
}

func (p *place) inHome() spans.Span { return p.span.Shift(p.offset) }

// isMapped reports whether any device has a copy of some of a buffer's bytes.
func (c *checker) isMapped(state *bufferState, span spans.Span) bool {
	for device := range c.devices {
		if state.mapped.Find(device, span) != nil {
			return true
		}
	}
	return false
}

func (p *place) isMappedCopy() bool { return p.memory != &p.state.own }
