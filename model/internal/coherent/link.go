// Package coherent prices memory that a processor uses in place, where nothing has to move first: over a
// link to the host or to a peer (link.go), or in the one memory of an APU (apu.go).
// It keeps no state. Package migration decides which pages those are, and which of them then migrate.
package coherent

import (
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
)

// A Use is an access of which some share is to memory that is not the processor's own.
type Use struct {
	*op.Access
	Holder  dma.Processor  // Whose memory that is.
	Share   float64        // From 0 to 1.
	Coarse  bool           // It is coarse-grain memory.
	Account *result.Buffer // It is charged for the bytes and the time.
}

// Work is a kernel or a stretch of host code, with its uses in place.
type Work struct {
	By       dma.Processor
	Threads  int64         // Resident at once.
	Resident time.Duration // Its time with all data in its own memory.
	// Estimate is what its threads and bytes suggest for that time. Work that is known to be faster has
	// more loads in flight than threads, and so hides more latency.
	Estimate time.Duration
	Uses     []Use
}

// maxScatteredLoads is how many loads a CPU thread has in flight where its prefetcher cannot predict them.
const maxScatteredLoads = 8

// OverLinks adds the cost of work's uses over the links of some devices, and counts their bytes. It returns how
// much longer than that they may take.
func OverLinks(
	devices []machine.Machine, links *dma.Links, work *Work, cost *migration.Cost, counters *result.Counters,
) (slack time.Duration) {
	var room [2]dma.Leg // Enough for one link.
	traffic, allBytes, took := work.crossLinks(devices, links, room[:0])
	added := work.beyondResident(took)
	cost.Parts[result.Remote] += added
	for _, leg := range traffic {
		cost.Traffic.Add(leg.Route, leg.Busy)
	}
	if allBytes == 0 {
		return 0
	}
	work.charge(devices, counters, added, allBytes)
	if work.By == dma.Host {
		return 0
	}
	m := &devices[work.By.Index()]
	retried := dma.Nanoseconds(retriedAtomics * float64(work.atomicTime(m)))
	// The reach is known only to a factor of two.
	missing := work.translationTime(m, m.Link.TranslationReach/2)
	return work.beyondResident(max(took, retried, missing)) - added
}

// Stall returns the time that OverLinks would add, and counts nothing.
func Stall(devices []machine.Machine, links *dma.Links, work *Work) time.Duration {
	_, _, took := work.crossLinks(devices, links, nil)
	return work.beyondResident(took)
}

// crossLinks appends the legs of the work's uses to some traffic, and returns their bytes and their time.
//
// They take as long as the busiest direction of any link, as the longest chain of loads or atomics that wait for
// each other, or as the translation of their addresses.
func (w *Work) crossLinks(
	devices []machine.Machine, links *dma.Links, traffic dma.Traffic,
) (_ dma.Traffic, bytes float64, took time.Duration) {
	for holder := range dma.Device(len(devices)) {
		if holder == w.By {
			continue
		}
		loaded, stored, chain := w.linkDemand(w.machineFor(devices, holder), holder)
		if loaded+stored == 0 {
			continue
		}
		stores := dma.Route{From: w.By, To: holder}
		storing, loading := links.AccessTimes(stores, stored, loaded)
		traffic = append(traffic, dma.Leg{Route: stores, Busy: storing}, dma.Leg{Route: stores.Reverse(), Busy: loading})
		took = max(took, chain)
		bytes += loaded + stored
	}
	if w.By != dma.Host {
		m := &devices[w.By.Index()]
		took = max(took, w.atomicTime(m), w.translationTime(m, m.Link.TranslationReach))
		if bytes > 0 {
			// One round trip has nothing to overlap: a kernel waits for its first load, and for its last store.
			took = max(took, w.Resident+m.Link.AccessLatency)
		}
	}
	return traffic, bytes, max(took, links.IdleTime(traffic))
}

// beyondResident returns how much of some time on the links the work itself does not overlap.
func (w *Work) beyondResident(took time.Duration) time.Duration {
	if took >= dma.Longest { // A clamped time must stay recognisable.
		return took
	}
	return max(0, took-w.Resident)
}

// charge counts the bytes of each use, and divides some time among their buffers.
func (w *Work) charge(devices []machine.Machine, counters *result.Counters, added time.Duration, allBytes float64) {
	// The counters get the bytes that the program asked for. The time is divided by the bytes that crossed.
	for i := range w.Uses {
		u := &w.Uses[i]
		m := w.machineFor(devices, u.Holder)
		loads, stores := w.bytesOf(m, u, 1)
		if w.By != dma.Host && u.Holder != dma.Host {
			count(&counters.PeerBytes, &u.Account.PeerBytes, u.Share*(loads+stores))
		} else {
			count(&counters.RemoteBytes, &u.Account.RemoteBytes, u.Share*(loads+stores))
		}
		loads, stores = w.bytesOf(m, u, m.Link.ScatterBytes)
		weight := u.Share * (loads + stores) / allBytes
		u.Account.Breakdown[result.Remote] += time.Duration(weight * float64(added))
	}
}

// count adds bytes to a run's counter and to a buffer's, without overflow.
func count(ofRun, ofBuffer *int64, bytes float64) {
	const maxBytes = 1 << 62
	added := int64(min(bytes+0.5, float64(maxBytes-*ofRun)))
	*ofRun += added
	*ofBuffer += added
}

// machineFor returns the device whose parameters describe the way to a holder's memory.
func (w *Work) machineFor(devices []machine.Machine, holder dma.Processor) *machine.Machine {
	if w.By == dma.Host {
		return &devices[holder.Index()]
	}
	return &devices[w.By.Index()]
}

// linkDemand returns the bytes that the work loads from a holder's memory and stores there, and how long
// its longest chain of those loads takes.
func (w *Work) linkDemand(m *machine.Machine, holder dma.Processor) (loaded, stored float64, latency time.Duration) {
	var nanoseconds float64
	for i := range w.Uses {
		u := &w.Uses[i]
		if u.Holder != holder {
			continue
		}
		loads, stores := w.bytesOf(m, u, m.Link.ScatterBytes)
		loaded += u.Share * loads
		stored += u.Share * stores
		if u.Mode.Reads() {
			nanoseconds = max(nanoseconds, u.Share*w.roundTrips(m, u)*float64(m.Link.AccessLatency))
		}
	}
	if w.Resident < w.Estimate {
		nanoseconds *= float64(w.Resident) / float64(w.Estimate)
	}
	return loaded, stored, dma.Nanoseconds(nanoseconds)
}

// isCached reports whether all resident threads share what one of them has loaded. AMD's GPUs cache coarse-grain
// memory (svm_range_get_pte_flags in KFD).
func (w *Work) isCached(m *machine.Machine, u *Use) bool {
	return w.By != dma.Host && u.Coarse && m.Vendor == machine.AMD
}

// onLink returns the access as the link sees it.
func (w *Work) onLink(m *machine.Machine, u *Use) *op.Access {
	switch {
	case w.By == dma.Host && u.HasSummary():
		access := *u.Access
		access.Summary = op.Summary{} // It is of a GPU's threads.
		return &access
	case w.isCached(m, u) && u.Reuse != 1:
		access := *u.Access
		access.Reuse = 1
		return &access
	}
	return u.Access
}

// bytesOf returns what a use would load and store over the link if all of it were remote, where no
// isolated touch costs less than line bytes.
func (w *Work) bytesOf(m *machine.Machine, u *Use, line int64) (loads, stores float64) {
	a := w.onLink(m, u)
	if a.HasSummary() && w.isCached(m, u) {
		loads = a.PastCache(op.Loads, w.Threads, m.Device.Cache, line)
		return loads, a.PastCache(op.Stores, w.Threads, m.Device.Cache, line)
	}
	return a.LinkTraffic(line)
}

// roundTrips returns how many loads of a use must cross one after another. A GPU thread has one in
// flight, and a CPU thread as many as it can prefetch.
func (w *Work) roundTrips(m *machine.Machine, u *Use) float64 {
	a := w.onLink(m, u)
	if a.HasSummary() {
		loads, _ := w.bytesOf(m, u, 1)
		steps, missRate := a.LoadSteps(w.Threads, loads)
		return steps * missRate
	}
	if w.By != dma.Host {
		steps, missRate := a.Steps(w.Threads)
		return steps * missRate
	}
	inFlight := m.Host.LinesInFlight
	if a.Scattered() {
		inFlight = min(inFlight, maxScatteredLoads)
	}
	lines := a.Traffic(op.HostLine) / op.HostLine
	return lines / float64(w.Threads) / float64(inFlight)
}
