package lower

import (
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/internal/effort"
	"github.com/usmsim/usmsim/model/op"
)

// An ordering adds the waits that a rewrite needs for asynchronous work. The program's own waits
// order the uses of each of its memories. But where a policy makes two memories one, or adds a
// transfer, uses may meet that the program had no reason to order. If one of those writes, the later
// waits for the earlier. A wait that the program has already costs nothing.
type ordering struct {
	executor op.Executor   `state:"constant"`
	meter    *effort.Meter `state:"total"`
	process  int           `state:"scratch"` // That of the event in hand.
	// pending has the asynchronous uses that the host has not waited for, by the ID of their allocation.
	pending map[int][]*pendingUses
}

// A location is one of the memories of the program as it is.
type location struct {
	buffer   int   // Its index in the data flow.
	offset   int64 // Of a device buffer within the host buffer that it has become one with.
	mappedOn int   // The device whose copy of a mapped buffer it is, or onHost.
}

var (
	// addedLocation is that of a use which the program's own waits do not cover at all.
	addedLocation = location{buffer: -1}
	// unorderedLocation is that of memory which is as the program has it, so that its uses need not be followed.
	unorderedLocation = location{buffer: -2}
)

// An orderedUse is some bytes that an operation reads or writes.
type orderedUse struct {
	bytes    op.Range
	location location
	writes   bool
}

// pendingUses has the latest uses of each byte of one allocation, on one stream.
type pendingUses struct {
	process    int
	stream     op.Stream
	reads      spans.Map[pendingUse]
	writes     spans.Map[pendingUse]
	prefetches spans.Map[pendingUse]
}

type pendingUse struct {
	location location
	event    uint64 // The op.Event that was recorded after it. It is never zero.
}

// wait makes a stream, or with the zero stream the host, wait for the pending uses that conflict with a
// new one. It reports whether one of those was the program's own use of another memory.
func (o *ordering) wait(use orderedUse, waiter op.Stream) (isForMerge bool) {
	waitFor := func(uses spans.Map[pendingUse]) {
		var last uint64
		for _, earlier := range uses.Within(use.bytes.Span) {
			o.meter.Spend(1)
			isProgramOrdered := earlier.location == use.location && use.location != addedLocation
			if earlier.event == 0 || earlier.event == last || isProgramOrdered {
				continue
			}
			last = earlier.event
			o.executor.StreamWaitEvent(waiter, op.Event{Added: earlier.event})
			isForMerge = isForMerge || earlier.location != addedLocation && use.location != addedLocation
		}
	}
	for _, pending := range o.pending[use.bytes.Allocation.ID] {
		if pending.stream == waiter {
			continue
		}
		waitFor(pending.writes)
		waitFor(pending.prefetches)
		if use.writes {
			waitFor(pending.reads)
		}
	}
	return isForMerge
}

// record notes the uses of an operation that has just been put on a stream.
func (o *ordering) record(uses []orderedUse, stream op.Stream) {
	if !stream.Async || len(uses) == 0 {
		return
	}
	event := o.recordEvent(uses, stream, false)
	for _, use := range uses {
		pending := o.pendingOn(use.bytes.Allocation, stream)
		latest := &pending.reads
		if use.writes {
			latest = &pending.writes
		}
		o.meter.SpendOnList(latest.Set(use.bytes.Span, pendingUse{location: use.location, event: event}))
	}
}

// recordPrefetch has later uses wait for a prefetch. It changes no value, but they would
// otherwise find their pages in place before the prefetch has had the time to move them.
func (o *ordering) recordPrefetch(r op.Range, stream op.Stream) {
	if !stream.Async {
		return
	}
	event := o.recordEvent([]orderedUse{{bytes: r}}, stream, true)
	pending := o.pendingOn(r.Allocation, stream)
	o.meter.SpendOnList(pending.prefetches.Set(r.Span, pendingUse{location: addedLocation, event: event}))
}

// recordEvent names its event by what the operation uses. So each round of a loop records
// the same events again, and the loop can reach a steady state.
func (o *ordering) recordEvent(uses []orderedUse, stream op.Stream, isPrefetch bool) uint64 {
	var name digest.Digest
	name.Int(int64(stream.Device), stream.ID)
	for _, use := range uses {
		name.Int(int64(use.bytes.Allocation.ID), use.bytes.Start, use.bytes.End)
		name.Bool(use.writes, isPrefetch)
	}
	event := name.Sum() | 1
	o.executor.EventRecord(stream, op.Event{Added: event})
	return event
}

func (o *ordering) pendingOn(a *op.Allocation, stream op.Stream) *pendingUses {
	streams := o.pending[a.ID]
	o.meter.SpendOnList(len(streams))
	i := slices.IndexFunc(streams, func(pending *pendingUses) bool { return pending.stream == stream })
	if i >= 0 {
		return streams[i]
	}
	pending := &pendingUses{process: o.process, stream: stream}
	o.pending[a.ID] = append(streams, pending)
	return pending
}

// synchronize blocks the host for one stream or, under a synchronous one, for all.
func (o *ordering) synchronize(stream op.Stream) {
	o.executor.Synchronize(stream)
	if len(o.pending) == 0 {
		return // To start on an empty map takes longer than the rest of this.
	}
	o.meter.Spend(int64(len(o.pending)))
	for id, streams := range o.pending {
		streams = slices.DeleteFunc(streams, func(pending *pendingUses) bool {
			return pending.process == o.process && (!stream.Async || pending.stream == stream)
		})
		o.pending[id] = streams
		if len(streams) == 0 {
			delete(o.pending, id)
		}
	}
}

// forget has the host wait for all uses of an allocation that is about to be freed.
func (o *ordering) forget(a *op.Allocation) {
	whole := op.Range{Allocation: a, Span: spans.Of(0, a.Bytes)}
	o.wait(orderedUse{bytes: whole, location: addedLocation, writes: true}, op.Stream{})
	delete(o.pending, a.ID)
}

func (o *ordering) digest(d *digest.Digest) {
	digest.Map(d, o.pending, func(d *digest.Digest, streams []*pendingUses) {
		for _, pending := range streams {
			d.Int(int64(pending.process), int64(pending.stream.Device), pending.stream.ID)
			d.Bool(pending.stream.Async, pending.stream.Joined)
			digestPending(d, pending.reads)
			digestPending(d, pending.writes)
			digestPending(d, pending.prefetches)
		}
	})
}

func digestPending(d *digest.Digest, uses spans.Map[pendingUse]) {
	d.Int(int64(len(uses)))
	for _, piece := range uses {
		at := piece.Value.location
		d.Int(piece.Span.Start, piece.Span.End, int64(at.buffer), at.offset, int64(at.mappedOn))
		d.Word(piece.Value.event)
	}
}
