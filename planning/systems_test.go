package planning_test

import (
	"strings"
	"testing"

	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

func TestNoPrefetchIsAdvisedWhereItWouldFail(t *testing.T) {
	prefetches := program(`{"op": "alloc", "buffer": "pool", "bytes": "64MiB", "memory": "managed"},
		{"op": "host", "accesses": [{"buffer": "pool", "mode": "write"}]},
		{"op": "prefetch", "buffer": "pool", "to": "device"},
		{"op": "kernel", "accesses": [{"buffer": "pool", "mode": "readwrite"}]}`)
	for _, spec := range []string{"t4:os=wsl", "t4:os=windows", "jetson-orin"} {
		for _, source := range []traces.Source{prefetches, scenario(t, "ping-pong,size=8MiB")} {
			report := advise(t, source, on(t, spec))
			if report.Results[0].Verdict != result.OK {
				t.Errorf("%s: the advised program ends in %s", spec, report.Results[0].Reason)
			}
			for _, f := range report.Findings {
				if strings.Contains(f.Edit, "MemPrefetch") || strings.Contains(f.Edit, "MemAdvise") {
					t.Errorf("%s: %+v", spec, f)
				}
			}
		}
	}
}

func TestXNACKIsTheFirstAdviceOnlyWhereItExists(t *testing.T) {
	triad := program(`{"op": "alloc", "buffer": "a", "bytes": "64MiB", "memory": "managed"},
		{"op": "host", "accesses": [{"buffer": "a", "mode": "write"}]},
		{"op": "repeat", "count": 100, "events": [{"op": "kernel", "accesses": [{"buffer": "a", "mode": "read"}]}]}`)
	for spec, want := range map[string]bool{"mi250x": true, "rx7900xtx": false} {
		first := advise(t, triad, on(t, spec)).Findings[0]
		if got := first.Edit == "export HSA_XNACK=1"; got != want {
			t.Errorf("%s: %+v", spec, first)
		}
	}
}

func TestMapsAreNotAdvisedWhileAnUnmetRequiresClauseStays(t *testing.T) {
	options := on(t, "t4", policy.AsRecorded, policy.Copy)
	options.Runtime = traces.LLVM
	report := advise(t, scenario(t, "requires-usm,size=8MiB"), options)
	f := report.Findings[0]
	if report.Results[0].Verdict != result.OK || !f.Required || !strings.Contains(f.Edit, "delete the requires") {
		t.Errorf("%+v", f)
	}
}

func TestMapsAreNotAdvisedOnTopOfARequiresClause(t *testing.T) {
	// The host keeps using a scalar, for which system memory is the fastest, while kernels keep reading a table.
	solver := program(`{"op": "alloc", "buffer": "table", "bytes": "320KiB"},
		{"op": "alloc", "buffer": "sum", "bytes": 8, "memory": "stack"},
		{"op": "host", "accesses": [{"buffer": "table", "mode": "write"}]},
		{"op": "repeat", "count": 1000, "events": [
			{"op": "host", "accesses": [{"buffer": "sum", "mode": "readwrite"}]},
			{"op": "kernel", "maps": [{"buffer": "table", "type": "to"}, {"buffer": "sum"}],
				"accesses": [{"buffer": "table", "mode": "read"}, {"buffer": "sum", "mode": "readwrite"}]}]}`)
	for _, runtime := range []traces.Runtime{traces.GCC, traces.LLVM} {
		options := on(t, "gh200")
		options.Runtime = runtime
		placement := advise(t, solver, options).Results[0].Placement
		if placement.Policy != string(policy.System) || strings.HasPrefix(placement.Places["table"], "copy") {
			t.Errorf("under %s the advice is %+v", runtime, placement)
		}
	}
}

func TestOnlyWhatDoesNotFitOfAStagedBufferIsAdvisedToStayOnTheHost(t *testing.T) {
	staged := program(`{"op": "alloc", "buffer": "w", "bytes": "136MiB", "memory": "device"},
		{"op": "alloc", "buffer": "stage", "bytes": "8MiB", "memory": "pinned"},
		{"op": "repeat", "count": 17, "events": [{"op": "host", "accesses": [{"buffer": "stage", "mode": "write"}]},
			{"op": "copy", "from": "stage", "to": "w", "to_step": "8MiB", "bytes": "8MiB"}]},
		{"op": "repeat", "count": 50, "events": [{"op": "kernel", "accesses": [{"buffer": "w", "mode": "read"}]}]}`)
	f := advise(t, staged, on(t, "t4:device.memory=128MiB")).Findings[0]
	if !strings.Contains(f.Edit, "cudaMemAdvise((char *)w + head") || !strings.Contains(f.Edit, "cudaMemPrefetchAsync") {
		t.Errorf("%+v", f)
	}
}
