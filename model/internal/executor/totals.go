package executor

import (
	"errors"
	"time"

	"github.com/usmsim/usmsim/model/internal/uncertainty"
	"github.com/usmsim/usmsim/model/result"
)

// maxTotal bounds every total, far enough below the end of int64 that one more event cannot wrap it.
const maxTotal = 1 << 62

// ErrOverflow says that a total has passed what an executor can represent.
var ErrOverflow = errors.New("the simulated time or bytes pass what usmsim counts (146 years, 4 EiB); " +
	"lower the count or the scale, and multiply the result")

// Totals hold all that a run adds up. They affect no later operation, so the rounds of a loop in its
// steady state can be added to them by multiplication. A new total must also be listed in sums.go.
type Totals struct {
	Breakdown result.Breakdown   `state:"total"`
	Counters  result.Counters    `state:"total"`
	Inputs    uncertainty.Inputs `state:"total"`
	// BlockedEviction says that the threads of a blocked access may have lost their blocks to each other.
	BlockedEviction bool `state:"total"`
	// UnknownReuse says that a kernel of which only pages were seen has read over the link.
	UnknownReuse bool `state:"total"`
	// PeakSpilledBytes is the max that one device's allocations have had in host memory.
	PeakSpilledBytes int64 `state:"total"`
	// FirstInBrk is the first large buffer that stayed on the host for lying in the brk heap, if any did.
	FirstInBrk string `state:"total"`
	// MayBeInBrk says that a kernel has used a buffer that was taken to migrate, but may lie there too.
	MayBeInBrk bool `state:"total"`
	// FirstRaised is the first kernel whose stated time was raised. It has no name if none was.
	FirstRaised RaisedKernel `state:"total"`
	// HostObserved and HostReplayed are the time of host code in a profile and in its unchanged replay.
	// Only an executor that infers times counts them.
	HostObserved time.Duration `state:"total"`
	HostReplayed time.Duration `state:"total"`

	// attributed is how much of Inputs has been added to the subtotals of phases.
	attributed uncertainty.Inputs        `state:"total"`
	phases     orderedMap[Subtotal]      `state:"total"`
	kernels    orderedMap[Subtotal]      `state:"total"`
	buffers    orderedMap[result.Buffer] `state:"total"`
	focus      *focus                    `state:"total"` // Nil unless one phase is asked for.
	phase      *Subtotal                 // The current one, or nil before anything has happened.
}

// A Subtotal adds up the phases, or the kernel launches, of one name.
type Subtotal struct {
	Name      string
	Count     int64              `state:"total"`
	Breakdown result.Breakdown   `state:"total"`
	Inputs    uncertainty.Inputs `state:"total"`
}

// An orderedMap keeps entries in the order in which their names first came.
type orderedMap[T any] struct {
	entries []*T
	byName  map[string]*T
}

// get returns the entry of a name, and adds an empty one if there is none.
func (m *orderedMap[T]) get(name string) (entry *T, isNew bool) {
	if entry, ok := m.byName[name]; ok {
		return entry, false
	}
	if m.byName == nil {
		m.byName = map[string]*T{}
	}
	entry = new(T)
	m.entries = append(m.entries, entry)
	m.byName[name] = entry
	return entry, true
}

// countOne adds one occurrence of a phase or kernel, and returns its subtotal.
func countOne(subtotals *orderedMap[Subtotal], name string) *Subtotal {
	s, isNew := subtotals.get(name)
	if isNew {
		s.Name = name
	}
	s.Count++
	return s
}

// Phases returns the subtotal of each phase, in the order of their first occurrence.
func (t *Totals) Phases() []*Subtotal {
	t.attributeToPhase()
	return t.phases.entries
}

// Kernels returns the subtotal of each kernel, in the order of their first launch.
func (t *Totals) Kernels() []*Subtotal { return t.kernels.entries }

// TakeBuffers returns what each buffer has cost, in the order of their first allocation. It is for the end of a run,
// since the totals then forget the buffers.
func (t *Totals) TakeBuffers() []result.Buffer {
	buffers := make([]result.Buffer, len(t.buffers.entries))
	for i, account := range t.buffers.entries {
		buffers[i] = *account
		buffers[i].Time = result.Seconds(account.Breakdown.Total())
	}
	t.buffers = orderedMap[result.Buffer]{}
	return buffers
}

// EnterPhase charges all that follows to a phase.
func (t *Totals) EnterPhase(name string) {
	t.attributeToPhase()
	t.updateFocus()
	t.phase = countOne(&t.phases, name)
}

func (t *Totals) currentPhase() *Subtotal {
	if t.phase == nil {
		t.enterFirstPhase()
	}
	return t.phase
}

// enterFirstPhase is apart from currentPhase so that the compiler inlines that.
//
//go:noinline
func (t *Totals) enterFirstPhase() { t.phase = countOne(&t.phases, FirstPhase) }

func (t *Totals) buffer(name, site string) *result.Buffer {
	b, isNew := t.buffers.get(name)
	if isNew {
		b.Name = name
		b.Site = site
	}
	return b
}

// addTime records time on the host's clock.
func (t *Totals) addTime(part result.Part, d time.Duration) {
	t.Breakdown[part] += d
	t.currentPhase().Breakdown[part] += d
}

func (t *Totals) addTimes(parts *result.Breakdown) {
	t.Breakdown.Add(parts)
	t.currentPhase().Breakdown.Add(parts)
}

// addWork records the resident time of a kernel or of host code, and how well that is known.
func (t *Totals) addWork(part result.Part, resident time.Duration, stated bool, slack time.Duration) {
	t.Inputs.Work[part] += resident
	t.Inputs.Slack += slack
	if !stated || slack > 0 {
		t.Inputs.EstimatedWork[part] += resident
	}
}

// addKernel records one launch, given the Inputs as they were before it.
func (t *Totals) addKernel(name string, parts *result.Breakdown, before *uncertainty.Inputs) {
	kernel := countOne(&t.kernels, name)
	kernel.Breakdown.Add(parts)
	now := &t.Inputs
	kernel.Inputs.Work[result.Kernel] += now.Work[result.Kernel] - before.Work[result.Kernel]
	kernel.Inputs.EstimatedWork[result.Kernel] += now.EstimatedWork[result.Kernel] - before.EstimatedWork[result.Kernel]
	kernel.Inputs.SummarizedWork += now.SummarizedWork - before.SummarizedWork
	kernel.Inputs.Slack += now.Slack - before.Slack
	kernel.Inputs.Excess += now.Excess - before.Excess
}

// attributeToPhase gives the current phase what Inputs has gained since the last call.
func (t *Totals) attributeToPhase() {
	if t.Inputs == t.attributed {
		return
	}
	t.currentPhase().Inputs.AddGrowth(&t.attributed, &t.Inputs)
	t.attributed = t.Inputs
}

// overflows checks the totals that can grow fastest.
func (t *Totals) overflows() bool {
	longest := max(t.Breakdown.Total(), t.Inputs.Slack, t.Inputs.Work[result.Kernel], t.Inputs.Copied, t.HostObserved)
	maxBytes := max(t.Counters.H2DBytes, t.Counters.D2HBytes, t.Counters.RemoteBytes, t.Counters.PeerBytes)
	return longest >= maxTotal || maxBytes >= maxTotal
}
