package infer

// This file sums up what a profile shows of its machine's costs. It estimates nothing: package model fits the
// machine to these measurements.

import (
	"math/bits"
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/traces"
)

// largeTransfer is the size from which a transfer shows bandwidth more than latency. A block of managed memory
// that faults in comes in halves, less the pages that came before.
const largeTransfer = 1000 * units.KiB

// A meter takes the samples of one process.
type meter struct {
	*program

	heapPages    map[*lifetime]*spans.Set // The pages that exist.
	managedPages map[*lifetime]*managedPages
	// submitTime is that of the latest call that queued work.
	submitTime time.Duration
	// usedDevice says that an earlier step has put managed pages on a device.
	usedDevice bool
}

// sampleSums add up samples by their cost and their class of size.
type sampleSums struct {
	list    []*sampleSum // In the order of their first sample.
	byClass map[sampleClass]*sampleSum
}

func (all *sampleSums) means() (means []traces.Measurement) {
	for _, sum := range all.list {
		means = append(means, sum.mean())
	}
	return means
}

type sampleClass struct {
	cost   traces.Cost
	memory traces.Memory
	to     traces.Processor
	size   int // Each class is four times as large as the last, and one begins at 1 MiB.
	fresh  bool
	atMost bool
	first  bool
}

// A sampleSum has the totals of some samples. They are floats, which the sizes in a damaged file cannot overflow.
type sampleSum struct {
	first                                     traces.Measurement
	count, time, bytes, freshBytes, hostBytes float64
}

// measure adds the samples of a process to the findings.
func (p *program) measure() {
	m := &meter{
		program:      p,
		usedDevice:   p.late,
		heapPages:    map[*lifetime]*spans.Set{},
		managedPages: map[*lifetime]*managedPages{},
	}
	for c := range p.timedCalls() {
		m.measureGap(c.at)
		m.measureCall(c)
		m.followManagedPages(c.step.uses, c.at, traces.ToDevice)
	}
	m.measureCPUFaults()
	for _, migration := range p.Migrations {
		if migration.Bytes >= largeTransfer && migration.length() > 0 {
			m.add(traces.Measurement{
				Cost: traces.CostTransfer, Memory: traces.Managed, To: migration.To,
				Bytes: migration.Bytes, Time: migration.length(),
			})
		}
	}
}

// sumFor returns the sum that a sample belongs to.
func (all *sampleSums) sumFor(sample traces.Measurement) *sampleSum {
	class := sampleClass{
		cost:   sample.Cost,
		memory: sample.Memory,
		to:     sample.To,
		size:   (bits.Len64(uint64(sample.Bytes)) + 1) / 2,
		fresh:  sample.FreshBytes > 0,
		atMost: sample.AtMost,
		first:  sample.FirstUse,
	}
	if all.byClass == nil {
		all.byClass = map[sampleClass]*sampleSum{}
	}
	sum := all.byClass[class]
	if sum == nil {
		sum = &sampleSum{first: sample}
		all.byClass[class] = sum
		all.list = append(all.list, sum)
	}
	return sum
}

func (m *meter) add(sample traces.Measurement) { m.findings.samples.sumFor(sample).add(sample) }

func (s *sampleSum) add(sample traces.Measurement) {
	s.count++
	s.time += float64(sample.Time)
	s.bytes += float64(sample.Bytes)
	s.freshBytes += float64(sample.FreshBytes)
	s.hostBytes += float64(sample.HostBytes)
}

func (s *sampleSum) mean() traces.Measurement {
	// A kernel may start before its launch returns, so its mean delay can be negative. No cost is.
	const minTime = 100 * time.Nanosecond
	mean := s.first
	mean.Count = int64(s.count)
	mean.Time = max(time.Duration(s.time/s.count), minTime)
	mean.Bytes = int64(s.bytes / s.count)
	mean.FreshBytes = int64(s.freshBytes / s.count)
	mean.HostBytes = int64(s.hostBytes / s.count)
	return mean
}

func (m *meter) measureCall(c *timedCall) {
	s := c.step
	sample := traces.Measurement{Cost: c.cost, Memory: c.memory, Bytes: c.bytes, Time: c.own - s.fixedTime().inCall}
	if s.crossesLink() {
		m.measureCopy(c, sample)
	} else if s.work != nil {
		m.measureKernel(c)
	}
	if !s.isSample {
		return
	}
	switch c.cost {
	case traces.CostSubmit:
		m.submitTime = sample.Time
		m.add(sample)
	case traces.CostAlloc:
		m.add(sample)
	case traces.CostFree:
		if c.memory == traces.Managed {
			sample.Bytes, sample.HostBytes = m.managedPages[s.lifetime].sizes()
		}
		m.add(sample)
	case traces.CostWait:
		if !s.waitsForNothing && c.busyWith.work != nil {
			m.add(sample)
		}
	case traces.CostPrefetch:
		m.measurePrefetch(c)
	}
}

// measureCopy takes the time of a copy's call if that blocks, and that of its engine.
func (m *meter) measureCopy(c *timedCall, sample traces.Measurement) {
	s := c.step
	hostEnd := *s.hostEnd()
	sample.To = traces.ToDevice
	if s.runs(CopyOut) {
		sample.To = traces.ToHost
	}
	memory := hostEnd.buffer.memory
	sample.FreshBytes = m.touchHeap(hostEnd, c.at)
	callIsSample := c.cost == traces.CostCopy && s.isSample && memory != traces.Managed
	if callIsSample {
		// The call was being queued while it waited for earlier work.
		sample.Time += min(m.submitTime, max(0, c.busyUntil-s.Start))
		m.add(sample)
	}
	// The host stages a large pageable copy piece by piece, so its call shows more of it than its engine does.
	if memory == traces.Managed || memory == traces.Heap && callIsSample || s.work.length() <= 0 {
		return
	}
	sample.Cost = traces.CostTransfer
	sample.Memory = memory
	sample.Bytes = s.work.Bytes
	sample.Time = s.work.length()
	if delay, ok := c.startDelay(); ok {
		sample.Time += max(0, delay)
	}
	m.add(sample)
}

// startDelay returns the time from when a call had queued its work, and the devices were free, until that began.
func (c *timedCall) startDelay() (delay time.Duration, ok bool) {
	s := c.step
	delay = s.work.Start - max(s.End, c.busyUntil)
	queued := c.cost == traces.CostSubmit && s.isSample && !s.call.Blocks
	return delay, queued && s.work.Start >= c.busyUntil && delay.Abs() < minStall
}

func (m *meter) measureKernel(c *timedCall) {
	s := c.step
	if delay, ok := c.startDelay(); ok {
		m.add(traces.Measurement{Cost: traces.CostStart, Time: delay})
	}
	if s.stalled && s.work.Start >= c.busyUntil {
		m.measureGPUFaults(c.at)
	}
}

// measureGap bounds the cost of the pages that host code touches first, or fetches from the device.
func (m *meter) measureGap(at int) {
	s := &m.steps[at]
	var freshHeap, freshManaged, fetched int64
	for _, u := range s.hostUses {
		freshHeap += m.touchHeap(u, at)
		if u.reason == movedOut {
			fetched += u.span.Len()
		} else {
			freshManaged += m.freshManagedBytes(u, at)
		}
	}
	m.followManagedPages(s.hostUses, at, traces.ToHost)
	gap := s.gap + s.fixedTime().inGap
	m.addLimit(traces.CostFirstTouch, traces.Heap, freshHeap, gap)
	m.addLimit(traces.CostFirstTouch, traces.Managed, freshManaged, gap)
	m.addLimit(traces.CostCPUFault, traces.Managed, fetched, gap)
}

// addLimit keeps the tightest upper limit of each class.
func (m *meter) addLimit(cost traces.Cost, memory traces.Memory, bytes int64, gap time.Duration) {
	// Neither the faults nor the host's own loads and stores go faster than this, in bytes a second. A gap that is
	// too short for both shows that the host touched the pages at some other time.
	const maxRate = 25e9
	if bytes < largeTransfer || !enoughTime(gap/2, maxRate, bytes) {
		return
	}
	stalls := gap - timeFor(bytes, maxRate)
	sample := traces.Measurement{Cost: cost, Memory: memory, Bytes: bytes, Time: stalls, AtMost: true}
	sum := m.findings.samples.sumFor(sample)
	if sum.count == 0 || float64(sample.Time)/float64(sample.Bytes) < sum.time/sum.bytes {
		*sum = sampleSum{first: sample}
		sum.add(sample)
	}
}

// touchHeap returns how many bytes of a use get their pages from the operating system now.
func (m *meter) touchHeap(u use, at int) int64 {
	const minFreshBuffer = 128 * units.KiB // malloc serves less from pages that it has.
	if u.buffer.memory != traces.Heap || u.buffer.bytes < minFreshBuffer {
		return 0
	}
	l := u.buffer.lifetimeAt(at)
	if m.heapPages[l] == nil {
		m.heapPages[l] = &spans.Set{}
		if l != nil && l.earlier != nil {
			m.heapPages[l].AddAll(l.earlier.onHost)
		}
	}
	fresh := u.span.Len() - m.heapPages[l].LenWithin(u.span)
	m.heapPages[l].Add(u.span)
	return fresh
}

// linkBandwidth returns the highest mean rate of large transfers, or 0 if there are none that a machine could have.
func linkBandwidth(measured []traces.Measurement) (highest float64) {
	for _, m := range measured {
		rate := float64(m.Bytes) / m.Time.Seconds()
		if m.Cost == traces.CostTransfer && m.Memory != traces.Heap && m.Bytes >= largeTransfer && plausibleRate(rate) {
			highest = max(highest, rate)
		}
	}
	return highest
}
