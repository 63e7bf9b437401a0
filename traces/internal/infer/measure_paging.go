package infer

import (
	"cmp"
	"slices"
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// A paging sums up the migrations that one kernel or prefetch caused.
type paging struct {
	Interval
	to    traces.Processor
	bytes int64
	// busy is the interval without its long pauses, in which the driver had no fault to serve.
	busy time.Duration
}

// maxFaultPause is about the longest that the driver takes between two migrations while faults are waiting.
const maxFaultPause = 500 * time.Microsecond

// timePaging keeps of the bursts what their measurements need.
func (p *program) timePaging(bursts []*burst) {
	for _, b := range bursts {
		if b.inGap || len(b.migrations) == 0 || b.reason == evicted {
			continue
		}
		first := b.migrations[0]
		sum := paging{Interval: instant(first.Start), to: first.To}
		for _, m := range b.migrations {
			sum.bytes += m.Bytes
			sum.busy += min(max(0, m.Start-sum.End), maxFaultPause) + max(0, m.End-max(m.Start, sum.End))
			sum.End = max(sum.End, m.End)
		}
		p.steps[b.step].paging = &sum
	}
}

func (m *meter) measurePrefetch(c *timedCall) {
	moved := c.step.paging
	if moved == nil || c.busyUntil > moved.Start {
		return
	}
	took := c.step.finish - max(c.step.Start, c.busyUntil)
	m.add(traces.Measurement{
		Cost: traces.CostPrefetch, To: moved.to, Bytes: moved.bytes, Time: took,
		FirstUse: !m.usedDevice && moved.to == traces.ToDevice,
	})
}

// stallTime returns how long a kernel waited for pages, if its migrations show that. They do if it has so many
// threads that some wait for as long as pages keep coming.
func (s *step) stallTime() (stalls time.Duration, ok bool) {
	const minThreads = 1 << 14
	if !s.pagedWhileRunning() || s.work.Threads < minThreads {
		return 0, false
	}
	return s.paging.Start - s.work.Start + s.paging.busy, true
}

// pagedWhileRunning is false of a kernel on a device that cannot fault, whose pages move before it starts.
func (s *step) pagedWhileRunning() bool {
	return s.paging != nil && s.paging.Start >= s.work.Start && s.paging.End <= s.work.End
}

// measureGPUFaults takes a kernel's stalls from its time without them, or else from its migrations.
func (m *meter) measureGPUFaults(at int) {
	s := &m.steps[at]
	moved := s.paging
	if !s.pagedWhileRunning() {
		return
	}
	if !m.usedDevice {
		// Whatever the driver sets up for the first pages is over when they begin to move.
		m.add(traces.Measurement{
			Cost: traces.CostGPUFault, Bytes: pageSize, Threads: 1, Time: moved.Start - s.work.Start,
			AtMost: true, FirstUse: true,
		})
	}
	sample := traces.Measurement{
		Cost: traces.CostGPUFault, Bytes: moved.bytes, Threads: s.work.Threads, FirstUse: !m.usedDevice,
	}
	if s.residentTime != nil {
		sample.Time = s.work.length() - *s.residentTime
	} else if stalls, ok := s.stallTime(); ok {
		sample.Time = stalls
	} else {
		sample.Time = s.work.length()
		sample.AtMost = true
	}
	buffers := map[*buffer]bool{}
	for _, u := range s.uses {
		switch u.reason {
		case evicted:
			return // The stalls are mostly those of eviction.
		case movedIn:
			buffers[u.buffer] = true
		default:
			sample.FreshBytes += m.freshManagedBytes(u, at)
		}
	}
	sample.Buffers = int64(len(buffers))
	if sample.Time > 0 {
		m.add(sample)
	}
}

// measureCPUFaults finds what one CPU fault costs apart from its pages. A thread that walks up a block faults in 64
// KiB twice, and then twice as much each time. From one fault to the next takes that cost, and a time in proportion to
// the bytes, which includes the thread's own work. So the faults of two sizes give it.
func (m *meter) measureCPUFaults() {
	const (
		small     = bigPageSize
		large     = 4 * bigPageSize
		minFaults = 2
	)
	periods := map[int64][]time.Duration{}
	var fault *Migration
	var bytes int64
	for i := range m.Migrations {
		next := &m.Migrations[i]
		if next.To != traces.ToHost || next.Cause != Faulted {
			bytes += next.Bytes
			continue
		}
		// The first fault of a block, which is 64 KiB too, has other work to do.
		walksOn := fault != nil && next.Address == fault.Address+bytes && fault.Address%blockSize == bytes
		if walksOn && (bytes == small || bytes == large) {
			periods[bytes] = append(periods[bytes], next.Start-fault.Start)
		}
		fault = next
		bytes = next.Bytes
	}
	if min(len(periods[small]), len(periods[large])) < minFaults {
		return
	}
	shorter := median(periods[small])
	forBytes := (median(periods[large]) - shorter) / time.Duration(large/small-1)
	if forBytes > 0 && forBytes < shorter {
		m.add(traces.Measurement{Cost: traces.CostCPUFault, Memory: traces.Managed, Time: shorter - forBytes})
	}
}

// median reorders its list, which must not be empty.
func median[T cmp.Ordered](list []T) T {
	slices.Sort(list)
	return list[(len(list)-1)/2]
}

// managedPages says which bytes of a managed allocation have pages, and which of those are on the host.
type managedPages struct {
	used, onHost spans.Set
}

// sizes may be asked of nil, which is an allocation that nothing has used.
func (p *managedPages) sizes() (used, onHost int64) {
	if p == nil {
		return 0, 0
	}
	return p.used.Len(), p.onHost.Len()
}

// freshManagedBytes returns how many bytes of a use have no pages yet, if it is one of managed memory.
func (m *meter) freshManagedBytes(u use, at int) int64 {
	if u.buffer.memory != traces.Managed {
		return 0
	}
	pages := m.managedPages[u.buffer.lifetimeAt(at)]
	if pages == nil {
		return u.span.Len()
	}
	return u.span.Len() - pages.used.LenWithin(u.span)
}

// followManagedPages notes where some uses, by the host or by the device, leave their pages.
func (m *meter) followManagedPages(uses []use, at int, by traces.Processor) {
	for _, u := range uses {
		if u.buffer.memory != traces.Managed {
			continue
		}
		l := u.buffer.lifetimeAt(at)
		if m.managedPages[l] == nil {
			m.managedPages[l] = &managedPages{}
		}
		pages := m.managedPages[l]
		pages.used.Add(u.span)
		if by == traces.ToHost || u.leavesDevice() {
			pages.onHost.Add(u.span)
		} else {
			pages.onHost.Remove(u.span)
			m.usedDevice = true
		}
	}
}
