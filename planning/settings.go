package planning

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/model/usage"
	"github.com/usmsim/usmsim/planning/internal/edit"
	"github.com/usmsim/usmsim/traces"
)

// A setting is a change to the program's environment, which needs no edit.
type setting struct {
	keys        []string // What --set must say to replay it.
	export      string   // The line for a shell.
	explanation string
	cause       result.Cause // Empty where the part of the time that it shrinks decides.
}

// settings returns those that could matter to the program on this machine, and that keep its results.
func (a *adviser) settings() (settings []setting) {
	m := &a.machine
	isLLVM := a.usage.OpenMP && cmp.Or(a.options.Runtime, a.program.Trace().Header.Runtime) == traces.LLVM
	// With XNACK the runtime may stop copying for maps. Asynchronous work might then need waits, which are an edit.
	needsCopies := a.usage.DependsOnMaps || a.hasAsynchronousMaps()
	xnackEndsCopies := m.APU || m.AutoZeroCopy == machine.On
	if m.CanXNACK() && !m.XNACK && (!needsCopies || !xnackEndsCopies) {
		settings = append(settings, setting{
			keys:   []string{"xnack=true"},
			export: "export HSA_XNACK=1",
			explanation: "XNACK is off, so no page fault moves data and kernels cannot use malloc memory. " +
				"Switch it on; a binary that was not built for xnack- needs no change.",
		})
	}
	if m.HasXNACK() && a.makesSelfMaps(nil, a.requiresSharedMemory()) && !needsCopies {
		settings = append(settings, setting{
			keys:        []string{"xnack=false"},
			export:      "export HSA_XNACK=0",
			explanation: "With XNACK the runtime uses host memory in place. Switch it off, so that maps make copies.",
		})
	}
	if m.CanXNACK() && !m.APU && isLLVM && m.AutoZeroCopy != machine.On && !needsCopies {
		settings = append(settings, setting{
			keys:        []string{"xnack=true", "auto_zero_copy=on"},
			export:      "export HSA_XNACK=1 OMPX_APU_MAPS=1",
			explanation: "Have the runtime use host memory in place, so that maps copy nothing.",
		})
	}
	if largest := a.largestMap(); isLLVM && largest > m.OpenMP.PoolThreshold && !a.options.Pool {
		settings = append(settings, setting{
			keys:   []string{fmt.Sprint("openmp.pool_threshold=", largest)},
			export: fmt.Sprint("export LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=", largest),
			explanation: "The runtime allocates and frees device memory for each map. " +
				"Have its pool keep blocks up to the size of the largest.",
			cause: result.AllocationInLoop,
		})
	}
	return settings
}

// noteSelfMaps finds out whether maps copy anything in the program that a search starts from.
func (a *adviser) noteSelfMaps(start placement) {
	// The edit for system memory adds the directive, and those for the other whole policies delete it.
	keepsDirective := start.whole.Movement() == policy.OwnMovement && a.requiresSharedMemory()
	isRequired := keepsDirective || start.whole.Allocator() == policy.SystemAllocator
	a.mapsCopyNothing = a.makesSelfMaps(start.settings, isRequired)
	a.runtimeSelfMaps = a.makesSelfMaps(start.settings, false)
}

// makesSelfMaps reports whether maps would copy nothing, by the runtime's choice or since the program requires that.
func (a *adviser) makesSelfMaps(settings []string, isRequired bool) bool {
	m := a.machine
	for _, setting := range settings {
		a.err = cmp.Or(a.err, m.Apply(setting))
	}
	runtime := cmp.Or(a.options.Runtime, a.program.Trace().Header.Runtime, traces.LLVM)
	if isRequired {
		m, _ = m.UnderRequires(runtime)
	}
	// Only libgomp drops a device that does not meet the requirement.
	honoursRequires := isRequired && (m.ReachesPageable() || runtime != traces.GCC)
	return a.dialect.Model != edit.VendorCalls && (m.MakesSelfMaps(runtime) || honoursRequires)
}

func (a *adviser) requiresSharedMemory() bool {
	requires := a.program.Trace().Header.Requires
	return slices.Contains(requires, traces.UnifiedSharedMemory) || slices.Contains(requires, traces.SelfMaps)
}

func (a *adviser) hasAsynchronousMaps() bool {
	return slices.ContainsFunc(a.groups, func(group *usage.Group) bool {
		return group.Buffers[0].HasMaps && group.Buffers[0].IsAsynchronous
	})
}

// largestMap returns the size of the largest buffer that is mapped again and again.
func (a *adviser) largestMap() int64 {
	var largest float64
	for _, group := range a.groups {
		for _, b := range group.Buffers {
			if b.IsRemapped {
				largest = max(largest, b.Bytes)
			}
		}
	}
	return int64(min(math.Ceil(largest), unlimited))
}

// bestSetting returns the route of the one setting that gains most for the unchanged program, if any is worthwhile.
func (a *adviser) bestSetting(start *trial) (route, bool) {
	settings := a.settings()
	var placements []placement
	for _, s := range settings {
		p := start.placement
		p.settings = s.keys
		placements = append(placements, p)
	}
	trials := a.tryAll(placements)
	best := fastest(append([]*trial{start}, trials...))
	if !isWorthwhile(start, best) {
		return route{}, false
	}
	s := settings[slices.Index(trials, best)]
	f := a.about(a.gainers(a.allGroups(), start, best))
	f.Settings = s.keys
	f.Edit = s.export
	f.Explanation = s.explanation + " The program needs no edit for this."
	f.Cause = cmp.Or(s.cause, causeOfGain(start, best))
	return route{findings: []result.Finding{a.priced(f, step{from: start, to: best})}, end: best}, true
}

func withSettings(trials []*trial, settings []string) (placements []placement) {
	for _, t := range trials {
		p := t.placement
		p.settings = settings
		placements = append(placements, p)
	}
	return placements
}

// isBetter reports whether a route that begins with a setting is better advice than the one without. It is if
// it ends faster. It is also if it ends about as fast, and the setting alone brings a good part of the gain.
func isBetter(withSetting, without route, start *trial) bool {
	const goodPart = 0.25
	first := withSetting.findings[0]
	isGoodPart := first.Required || float64(first.Saving) >= goodPart*(start.time()-without.end.time())
	return withSetting.end.time()*(1+worthwhile) < without.end.time() ||
		isGoodPart && withSetting.end.time() <= without.end.time()*(1+worthwhile)
}
