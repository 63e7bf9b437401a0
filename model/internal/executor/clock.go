package executor

import (
	"maps"
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
)

// A clock is the time of one process's host thread, and the device work that is queued beyond it. Every interval
// of the run's time goes to one part of the breakdown: what the host did, or what it waited for.
type clock struct {
	launches []*machine.Launch `state:"constant"` // By device.
	totals   *Totals           `state:"derived"`  // The executor's.
	runEnd   *time.Duration    `state:"derived"`  // How far the foremost process has come. All clocks share it.
	now      time.Duration

	streams map[streamID]*streamQueue
	events  map[op.Event]*job
	pruneAt int  `state:"derived"` // The number of streams or events at which finished ones are dropped.
	latest  *job // The job that ends last.
	// exclusiveKernel is the last kernel on a device without concurrent managed access. The host may not
	// touch managed memory until it has waited for that kernel, even if the kernel is long over.
	exclusiveKernel *job

	// synchronousJob is reused for every job that blocks the host, since nothing refers to one that is over.
	synchronousJob job  `state:"scratch"`
	submitted      *job `state:"scratch"` // The job that was submitted last.
	clamped        bool `state:"total"`   // A time was too long to compute.
}

// A job is one operation on the device: a kernel, a copy or a prefetch.
type job struct {
	start       time.Duration
	end         time.Duration
	parts       result.Breakdown // They add up to its length.
	overhead    result.Part      // What submitting it and waiting for it count as.
	wakeUp      time.Duration    // From its end until a waiting host goes on.
	predecessor *job             // What held it back until its start, if anything did.
}

type streamID struct {
	device int
	number int64
}

func idOf(stream op.Stream) streamID { return streamID{device: stream.Device, number: stream.ID} }

type streamQueue struct {
	jobs []*job
	last *job // What the next job must follow. After a StreamWaitEvent it may be another stream's.
}

func newClock(launches []*machine.Launch, totals *Totals, runEnd *time.Duration) *clock {
	return &clock{
		launches: launches,
		totals:   totals,
		runEnd:   runEnd,
		streams:  map[streamID]*streamQueue{},
		events:   map[op.Event]*job{},
	}
}

// later returns the job that ends later. Either may be nil.
func later(a, b *job) *job {
	if a == nil || (b != nil && b.end > a.end) {
		return b
	}
	return a
}

func (c *clock) isOver(j *job) bool { return j == nil || j.end <= c.now }

// spend advances the host's time, and charges it to one part of the breakdown. An interval that another
// process has already been through is charged to what that did.
func (c *clock) spend(part result.Part, d time.Duration) {
	if d >= dma.Longest {
		c.clamped = true
	}
	c.now += d
	added := max(0, c.now-*c.runEnd)
	*c.runEnd += added
	c.totals.addTime(part, added)
}

func (c *clock) spendAll(parts *result.Breakdown) {
	total := parts.Total()
	if total == 0 {
		return
	}
	if isForemost := c.now == *c.runEnd; isForemost && total < dma.Longest {
		c.now += total
		*c.runEnd = c.now
		c.totals.addTimes(parts)
		return
	}
	for part, d := range parts {
		if d > 0 {
			c.spend(result.Part(part), d)
		}
	}
}

func (c *clock) overflows() bool {
	return c.clamped || (c.latest != nil && c.latest.end >= maxTotal)
}

func (c *clock) queueOf(stream op.Stream) *streamQueue {
	id := idOf(stream)
	if c.streams[id] == nil {
		if len(c.streams) > c.pruneAt {
			c.prune()
		}
		c.streams[id] = new(streamQueue)
	}
	return c.streams[id]
}

// prune forgets the events and streams whose work is over, so that memory does not grow with the trace.
func (c *clock) prune() {
	// While a kernel excludes the host, a wait for finished work still has an effect.
	if c.exclusiveKernel == nil {
		maps.DeleteFunc(c.events, func(_ op.Event, j *job) bool { return c.isOver(j) })
		maps.DeleteFunc(c.streams, func(_ streamID, s *streamQueue) bool { return c.isOver(s.last) })
	}
	c.pruneAt = 64 + 2*(len(c.events)+len(c.streams))
}

// submit makes the host's call for a job, and returns the job with the earliest time that it can start.
// The caller fills in its parts and then calls schedule.
func (c *clock) submit(stream op.Stream, overhead result.Part) *job {
	launch := c.launches[stream.Device]
	if !stream.Joined && !stream.Queued {
		c.spend(overhead, launch.Submit)
	}
	j := &c.synchronousJob
	predecessor := c.latest
	if stream.Async {
		j = new(job)
		queue := c.queueOf(stream)
		c.makeRoom(queue, launch.QueueDepth)
		predecessor = queue.last
	}
	*j = job{start: c.now, overhead: overhead, wakeUp: launch.Wait}
	if !c.isOver(predecessor) {
		j.start = predecessor.end
		j.predecessor = predecessor
	}
	c.submitted = j
	return j
}

// makeRoom drops a queue's finished jobs. If the queue is full, the host first blocks until one finishes.
func (c *clock) makeRoom(queue *streamQueue, depth int64) {
	if int64(len(queue.jobs)) >= depth {
		c.advanceTo(queue.jobs[0])
	}
	for len(queue.jobs) > 0 && c.isOver(queue.jobs[0]) {
		queue.jobs[0].predecessor = nil // Or else the chain would keep every past job alive.
		queue.jobs = queue.jobs[1:]
	}
}

// schedule queues a job whose parts are known, and waits for it unless it is asynchronous. A link or a
// device that it shares with other jobs may delay its end to earliestEnd. That delay counts as its largest part.
func (c *clock) schedule(j *job, stream op.Stream, earliestEnd time.Duration) {
	length := j.parts.Total()
	if length >= dma.Longest && j.parts[j.parts.Largest()] >= dma.Longest {
		c.clamped = true
	}
	j.end = j.start + length
	if earliestEnd > j.end {
		j.parts[j.parts.Largest()] += earliestEnd - j.end
		j.end = earliestEnd
	}
	c.latest = later(c.latest, j)
	if stream.Async {
		queue := c.queueOf(stream)
		queue.jobs = append(queue.jobs, j)
		queue.last = j
		return
	}
	if stream.Joined || stream.Queued {
		j.wakeUp = 0
	}
	c.synchronize(stream)
}

// advanceTo moves the host to the end of a job, and charges the time to the chain of jobs that led there.
func (c *clock) advanceTo(last *job) {
	now := c.now
	for j := last; j != nil && j.end > now; j = j.predecessor {
		if j.start >= now {
			c.spendAll(&j.parts)
			continue
		}
		// The job is under way, so only the rest of it counts. Its largest part takes the rounding error.
		remaining := float64(j.end-now) / float64(j.end-j.start)
		var parts result.Breakdown
		for part, d := range &j.parts {
			parts[part] = time.Duration(float64(d) * remaining)
		}
		parts[j.parts.Largest()] += j.end - now - parts.Total()
		c.spendAll(&parts)
	}
}

// waitFor blocks the host until a job is over. The job may be nil.
func (c *clock) waitFor(j *job) {
	if !c.isOver(j) {
		c.advanceTo(j)
		c.spend(j.overhead, j.wakeUp)
	}
	if c.endsExclusion(j) {
		c.exclusiveKernel = nil
	}
}

// endsExclusion reports whether a wait for a job gives the host its managed memory back.
func (c *clock) endsExclusion(j *job) bool {
	return j != nil && c.exclusiveKernel != nil && c.exclusiveKernel.end <= j.end
}

func (c *clock) synchronize(stream op.Stream) {
	if stream.Async {
		c.waitFor(c.queueOf(stream).last)
		delete(c.streams, idOf(stream))
		return
	}
	c.waitFor(c.latest)
	c.latest = nil
	if len(c.streams)+len(c.events) > 0 {
		clear(c.streams)
		clear(c.events)
	}
}

func (c *clock) recordEvent(stream op.Stream, event op.Event) {
	if !stream.Async {
		// Synchronous work is already over, so there is nothing to wait for.
		delete(c.events, event)
		return
	}
	c.events[event] = c.queueOf(stream).last
	if len(c.events) > c.pruneAt {
		c.prune()
	}
}

func (c *clock) waitForEvent(stream op.Stream, event op.Event) {
	j := c.events[event]
	if j == nil {
		return
	}
	if !stream.Async {
		c.waitFor(j)
		return
	}
	queue := c.queueOf(stream)
	queue.last = later(queue.last, j)
}
