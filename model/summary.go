package model

import (
	"maps"
	"slices"

	"github.com/usmsim/usmsim/internal/suggest"
	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/executor"
	"github.com/usmsim/usmsim/model/internal/warnings"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// A scalar or a small table beside far larger data is a trifle: what is assumed about it changes no range.
const (
	maxTrifle   = 4 * units.KiB
	trifleRatio = 100
)

// A traceSummary is what the first pass learns of a trace, besides the use of its buffers.
type traceSummary struct {
	topLevelEvents int64
	devices        int
	processes      int

	hasLocations       bool // An allocation has a buffer_location.
	hasAssumedAccesses bool
	startsClock        bool // A phase does.
	hasAtomics         bool
	hasBareFlops       bool            // A kernel has flops, and neither a time nor a summary.
	hasObservedTimes   bool            // In an event.
	maxBytes           int64           // Of any buffer so far.
	isTrifle           map[string]bool // For each live buffer.
	kernels            map[string]*kernelTiming
	phases             map[string]bool
	unsummarized       string // The first kernel that has accesses and no summary.

	// caveats are the warnings that the events give every row, in the order in which they arise.
	caveats []caveat
}

// kernelTiming says what the launches of one name have and lack.
type kernelTiming struct {
	hasUntimed      bool // One has no time of any kind, and no summary.
	hasOnlySummary  bool // One has no time, but a summary.
	hasOnlyObserved bool // One has only a time that includes its stalls.
	hasManyThreads  bool
}

// A caveat is a warning about one buffer or kernel.
type caveat struct {
	code    string
	format  string
	subject string
	// isAboutTime means that it no longer holds once the options state the time of that kernel.
	isAboutTime bool
}

func newTraceSummary() *traceSummary {
	return &traceSummary{kernels: map[string]*kernelTiming{}, phases: map[string]bool{}, isTrifle: map[string]bool{}}
}

func (s *traceSummary) addTopLevel(e *traces.Event) {
	s.topLevelEvents++
	s.addEvent(e)
}

func (s *traceSummary) addEvent(e *traces.Event) {
	switch e.Op {
	case traces.OpAlloc:
		s.maxBytes = max(s.maxBytes, e.Bytes)
		s.isTrifle[e.Buffer] = e.Bytes <= maxTrifle && e.Bytes*trifleRatio < s.maxBytes
	case traces.OpFree:
		delete(s.isTrifle, e.Buffer)
	case traces.OpKernel:
		s.addKernel(e)
	case traces.OpPhase:
		s.phases[e.Name] = true
		s.startsClock = s.startsClock || e.StartsClock
	}
	if len(s.phases) == 0 {
		s.phases[executor.FirstPhase] = true
	}
	for i := range e.Events {
		s.addEvent(&e.Events[i])
	}
	s.devices = max(s.devices, e.Device+1)
	s.processes = max(s.processes, e.Process+1)
	s.hasLocations = s.hasLocations || e.Location != nil
	s.hasObservedTimes = s.hasObservedTimes || e.ObservedTime != nil
	for i := range e.Accesses {
		a := &e.Accesses[i]
		if !s.hasAssumedAccesses && dataflow.IsAssumed(e, a) && !s.isTrifle[a.Buffer] {
			s.hasAssumedAccesses = true
			const format = "some accesses are assumed, not observed (the first is to %q), so the ranges also cover " +
				"lighter and heavier ones; to correct them, convert the trace and edit it"
			s.caveats = append(s.caveats, caveat{code: "assumed-access", format: format, subject: a.Buffer})
		}
		if !s.hasAtomics && a.Mode == traces.Atomic {
			s.hasAtomics = true
			const format = "atomics, as on %q, contend only in host memory; elsewhere each is a read and a write"
			s.caveats = append(s.caveats, caveat{code: "atomics", format: format, subject: a.Buffer})
		}
	}
}

func (s *traceSummary) addKernel(e *traces.Event) {
	name := op.KernelName(e.Name)
	if s.kernels[name] == nil {
		s.kernels[name] = new(kernelTiming)
	}
	if e.Threads != 1 {
		s.kernels[name].hasManyThreads = true
	}
	if s.unsummarized == "" && len(e.Accesses) > 0 && !e.HasSummary() {
		s.unsummarized = name
	}
	if e.Flops > 0 && e.Time == nil && e.ObservedTime == nil && !e.HasSummary() {
		s.hasBareFlops = true
	}
	switch timing := s.kernels[name]; {
	case e.Time != nil:
	case e.ObservedTime == nil && e.HasSummary():
		if !timing.hasOnlySummary {
			timing.hasOnlySummary = true
			s.addTimeCaveat(result.CodeEstimatedKernelTime, name,
				"kernel %q has no time and is priced by its summary, which may be off several times for one kernel; "+
					"state the times that you know with --kernel-time")
		}
	case e.ObservedTime == nil && !timing.hasUntimed:
		timing.hasUntimed = true
		s.addTimeCaveat(result.CodeEstimatedKernelTime, name,
			"kernel %q has no time and is priced by its memory traffic and flops. "+
				"Speedups are upper bounds until you state its time with --kernel-time or --times")
	case e.ObservedTime != nil && !timing.hasOnlyObserved:
		timing.hasOnlyObserved = true
		s.addTimeCaveat("bounded-kernel-time", name,
			"the observed time of kernel %q includes its stalls, so its own time is an estimate; "+
				"give it with --kernel-time, from a run with the data resident")
	}
}

func (s *traceSummary) addTimeCaveat(code, kernel, format string) {
	s.caveats = append(s.caveats, caveat{code: code, format: format, subject: kernel, isAboutTime: true})
}

// hasOneThread reports whether each launch of a kernel has a single thread.
func (s *traceSummary) hasOneThread(kernel string) bool {
	return s.kernels[kernel] != nil && !s.kernels[kernel].hasManyThreads
}

func (s *traceSummary) kernelNames() []string { return slices.Sorted(maps.Keys(s.kernels)) }

// checkPhase refuses a name that no phase of the trace has. An empty one stands for the whole trace.
func (s *traceSummary) checkPhase(name string) error {
	if name == "" || s.phases[name] {
		return nil
	}
	return suggest.Unknown("phase", name, slices.Sorted(maps.Keys(s.phases)))
}

// isUntimed reports whether a launch of some kernel has no summary and no time, in the trace or in the options.
func (p *replay) isUntimed(kernel string) bool {
	_, isStated := p.options.KernelTimes[kernel]
	return !isStated && p.analysis.summary.kernels[kernel].hasUntimed
}

// traceWarnings returns the warnings that hold for every row.
func (p *replay) traceWarnings() (list warnings.List) {
	for _, c := range p.analysis.summary.caveats {
		if _, isStated := p.options.KernelTimes[c.subject]; !isStated || !c.isAboutTime {
			list.Once(c.code, c.format, c.subject)
		}
	}
	if kernel := p.analysis.summary.unsummarized; kernel != "" && p.analysis.isRecording() {
		list.Add("pages-only", "the recording shows which pages kernel %q touched, but not how much of them or how "+
			`often; rebuild the program with "usmsim cc" to see that`, kernel)
	}
	if p.analysis.summary.hasBareFlops {
		warnIfPrecisionsDiffer(&list, p.options.Machines)
	}
	header := &p.analysis.header
	if header.CutShort {
		list.Add("cut-short", "the trace has no end event, so it was cut short; the result covers only what is there")
	}
	for _, note := range header.Notes {
		list.Add(result.CodeTraceNote, "%s", note)
	}
	return list
}
