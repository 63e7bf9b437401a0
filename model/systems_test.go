package model_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/usmsim/usmsim/model"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/scenarios"
	"github.com/usmsim/usmsim/traces"
)

// on replays a scenario, or the lines of a trace, on a machine.
func on(t *testing.T, spec, trace string, p policy.Policy, runtime ...traces.Runtime) result.Result {
	t.Helper()
	m, err := machine.Open(spec)
	source := typed(trace)
	if err == nil && !strings.Contains(trace, "{") {
		source, err = scenarios.Open(trace)
	}
	if err != nil {
		t.Fatal(err)
	}
	return replayWith(t, source, p, model.Options{Machines: []machine.Machine{m}, Runtime: append(runtime, "")[0]})
}

func wantCount(t *testing.T, r result.Result, what string, got, want int64) {
	t.Helper()
	if got != want {
		t.Errorf("%s on %s: %d %s; want %d", r.Policy, r.Machine, got, what, want)
	}
}

func wantSlower(t *testing.T, what string, slow, fast result.Seconds, atLeast float64) {
	t.Helper()
	if float64(slow) <= atLeast*float64(fast) {
		t.Errorf("%s: %v s is not over %v times %v s", what, slow, atLeast, fast)
	}
}

const small = ",size=8MiB,iterations=3"

func TestRuntimesCopyTheSameBytesAtDifferentCosts(t *testing.T) {
	for runtime, transfers := range map[traces.Runtime]int64{traces.LLVM: 1 + 3*2, traces.GCC: 1 + 3} {
		r := on(t, "t4", "nested-maps"+small, policy.AsRecorded, runtime)
		wantMoved(t, r, 8*mib+3*1024, 8*mib+3*512)
		wantCount(t, r, "transfers", r.Counters.H2DTransfers, transfers)
	}
	const present = `{"op": "alloc", "buffer": "x", "bytes": 64}
		{"op": "map", "kind": "enter", "maps": [{"buffer": "x"}]}
		{"op": "repeat", "count": 100, "events": [{"op": "kernel", "maps": [{"buffer": "x"}]}]}`
	wantSlower(t, "GCC's argument table", on(t, "t4", present, policy.AsRecorded, traces.GCC).Time,
		on(t, "t4", present, policy.AsRecorded).Time, 1.5)
	const nowait = `{"op": "kernel", "time": "1s", "stream": 1} {"op": "host", "time": "1s"}`
	wantSlower(t, "GCC's nowait", on(t, "t4", nowait, policy.AsRecorded, traces.GCC).Time,
		on(t, "t4", nowait, policy.AsRecorded, traces.LLVM).Time, 1.9)
}

func TestGCCsArgumentTableSharesOnlyCallsThatAreMade(t *testing.T) {
	m, err := machine.Open("t4")
	if err != nil {
		t.Fatal(err)
	}
	// launchTime is that of 100 kernels which map a buffer, and find it present if it has been entered.
	launchTime := func(bytes int, mapType string, isEntered, pool bool) time.Duration {
		trace := fmt.Sprintf(`{"op": "alloc", "buffer": "x", "bytes": %d}`, bytes)
		if isEntered {
			trace += `{"op": "map", "kind": "enter", "maps": [{"buffer": "x"}]}`
		}
		trace += fmt.Sprintf(`{"op": "repeat", "count": 100, "events": [
			{"op": "kernel", "maps": [{"buffer": "x", "type": %q}]}]}`, mapType)
		options := model.Options{Machines: []machine.Machine{m}, Runtime: traces.GCC, Pool: pool}
		return replayWith(t, typed(trace), policy.AsRecorded, options).Breakdown[result.Launch]
	}
	allocation := 2 * m.Allocation.Small
	copying := m.Launch.Submit + m.Link.H2DLatency
	sharingBoth := launchTime(64, "to", false, false)
	for _, c := range []struct {
		name      string
		got, want time.Duration
	}{
		{"a present item", launchTime(64, "to", true, false), 100*(allocation+copying) + m.OpenMP.Item},
		{"an item that is not copied", launchTime(64, "alloc", false, false), 100 * copying},
		{"an item too large to coalesce", launchTime(1<<20, "to", false, false), 100 * copying},
		{"an item from a pool", launchTime(64, "to", false, true), 99 * (allocation + copying)},
	} {
		if extra := c.got - sharingBoth; extra != c.want {
			t.Errorf("with %s the table takes %v; want %v", c.name, extra, c.want)
		}
	}
}

func TestGCCSpendsNoTimeOnMapsUnderUnifiedMemory(t *testing.T) {
	const start = `{"op": "alloc", "buffer": "x", "bytes": 64} {"op": "alloc", "buffer": "y", "bytes": 64}`
	const one = start + `{"op": "kernel", "maps": [{"buffer": "x"}]}`
	const two = start + `{"op": "kernel", "maps": [{"buffer": "x"}, {"buffer": "y"}]}`
	for runtime, isFree := range map[traces.Runtime]bool{traces.GCC: true, traces.LLVM: false} {
		extra := on(t, "gh200", two, policy.System, runtime).Breakdown[result.Launch] -
			on(t, "gh200", one, policy.System, runtime).Breakdown[result.Launch]
		if (extra == 0) != isFree {
			t.Errorf("under %s a second item takes %v", runtime, extra)
		}
	}
}

func TestAMapOfManagedMemoryCopiesNothingAndHostOnlyStays(t *testing.T) {
	for _, p := range []policy.Policy{policy.AsRecorded, policy.Managed} {
		wantMoved(t, on(t, "t4", "usm-allocators"+small, p, traces.GCC), (3+1)*8*mib, 8*mib)
	}
}

func TestRequiresFiltersTheDevices(t *testing.T) {
	const trace = "requires-usm" + small
	fallback := on(t, "mi250x:xnack=false", trace, policy.AsRecorded, traces.GCC)
	wantVerdict(t, fallback, result.HostFallback, "unified_shared_memory", "HSA_XNACK=1")
	if fallback.Speedup != 0 || fallback.Breakdown[result.Kernel] != 0 || fallback.Kernels[0].Time == 0 ||
		fallback.Counters.H2DBytes != 0 {
		t.Errorf("the fallback is not the host's work alone: %+v", fallback)
	}
	wantVerdict(t, on(t, "t4", trace, policy.System), result.Unsupported, "hmm=true")
	wantVerdict(t, on(t, "p100-pcie3:hmm=true", trace, policy.System), result.Unsupported, "7.5")
	wantMoved(t, on(t, "t4", trace, policy.Managed), 8*mib, 8*mib)

	renumbered := on(t, "t4+mi300a", trace, policy.AsRecorded, traces.GCC)
	wantMoved(t, renumbered, 0, 0)
	wantNear(t, "beside a card, the APU's kernel", renumbered.Kernels[0].Time,
		time.Duration(on(t, "mi300a", trace, policy.AsRecorded, traces.GCC).Kernels[0].Time), 0.3)
	const second = `{"usmsim_trace": 1, "runtime": "gcc", "requires": [%q]} {"op": "kernel", "device": 1}`
	wantVerdict(t, on(t, "t4+mi300a", fmt.Sprintf(second, traces.SelfMaps), policy.AsRecorded), result.HostFallback,
		"device 0")
	wantVerdict(t, on(t, "t4+mi300a", fmt.Sprintf(second, traces.UnifiedAddress), policy.AsRecorded), result.OK)
	wantVerdict(t, on(t, "t4+fpga", fmt.Sprintf(second, traces.UnifiedAddress), policy.AsRecorded), result.HostFallback)
	wantVerdict(t, on(t, "t4", fmt.Sprintf(second, traces.UnifiedAddress), policy.AsRecorded), result.RuntimeError,
		"device 1")
}

func TestSelfMapsCopyNothingButForLLVMsClose(t *testing.T) {
	const trace = `{"usmsim_trace": 1, "requires": [%s]} {"op": "alloc", "buffer": "x", "bytes": "1MiB"}
		{"op": "kernel", "maps": [{"buffer": "x", "type": "to", "close": true}],
			"accesses": [{"buffer": "x", "mode": "read"}]}`
	for _, c := range []struct {
		machine, requires string
		runtime           traces.Runtime
		copied            int64
	}{
		{"mi300a", `"unified_shared_memory"`, traces.LLVM, mib}, {"mi300a", `"unified_shared_memory"`, traces.GCC, 0},
		{"mi300a", `"self_maps"`, traces.LLVM, 0},
		{"mi300a", "", traces.LLVM, 0}, {"mi300a", "", traces.GCC, mib},
		{"mi300a:auto_zero_copy=true", "", traces.GCC, 0}, {"mi300a:auto_zero_copy=false", "", traces.LLVM, mib},
		{"mi300a:xnack=false:auto_zero_copy=true", "", traces.LLVM, mib}, {"gh200", "", traces.LLVM, mib},
	} {
		wantMoved(t, on(t, c.machine, fmt.Sprintf(trace, c.requires), policy.AsRecorded, c.runtime), c.copied, 0)
	}
}

func TestDataBetweenDevicesGoesThroughTheHost(t *testing.T) {
	const noPeers = ":link.peer_bandwidth=0B/s"
	for _, p := range []policy.Policy{policy.AsRecorded, policy.Copy, policy.CopyPerKernel, policy.ManagedPrefetch} {
		wantMoved(t, on(t, "t4+a100-pcie4"+noPeers, "two-devices"+small, p), 6*8*mib, 6*8*mib)
	}
	const both = `{"op": "alloc", "buffer": "a", "bytes": "1MiB", "memory": "device"}
		{"op": "alloc", "buffer": "b", "bytes": "1MiB", "memory": "device", "device": 1}`
	wantMoved(t, on(t, "2xrtx3090", both+`{"op": "copy", "from": "a", "to": "b"}`, policy.AsRecorded), mib, mib)
	wantVerdict(t, on(t, "2xrtx3090", both+`{"op": "kernel", "accesses": [{"buffer": "b", "mode": "read"}]}`,
		policy.AsRecorded), result.IllegalAccess, "peer")
	wantNear(t, "a kernel on each", on(t, "t4+t4", `{"op": "kernel", "time": "1s", "stream": 1}
		{"op": "kernel", "time": "1s", "stream": 1, "device": 1}`, policy.AsRecorded).Time, time.Second, 0.001)
}

func TestPseudoUSMReachesOnlyTheHeap(t *testing.T) {
	wantVerdict(t, on(t, "t4", "pseudo-usm"+small, policy.Managed), result.IllegalAccess, "stack", "map(to: weights)")
	wantVerdict(t, on(t, "mi250x", "pseudo-usm"+small, policy.Managed), result.IllegalAccess, "HSA_XNACK=1")
	wantMoved(t, on(t, "t4:hmm=true", "pseudo-usm"+small, policy.System), 8*mib+4*kib, 8*mib)
}

func TestHMMMigratesAtAHigherCost(t *testing.T) {
	hmm := on(t, "t4:hmm=true", "first-touch"+small, policy.System)
	managed := on(t, "t4:hmm=true", "first-touch"+small, policy.Managed)
	wantMoved(t, hmm, 8*mib, 8*mib)
	wantCount(t, hmm, "CPU faults, with none for first touch", hmm.Counters.CPUFaults, 4*6)
	wantSlower(t, "HMM's kernels", hmm.Kernels[0].Time, managed.Kernels[0].Time, 3)
}

func TestATSAccessesInPlaceUntilACounterMovesThePages(t *testing.T) {
	for spec, firstTouches := range map[string]int64{"gh200": 6, "v100-nvlink": 6, "gh200:host.page_size=4KiB": 17} {
		r := on(t, spec, `{"op": "alloc", "buffer": "x", "bytes": "2MiB"}
			{"op": "kernel", "threads": 1, "accesses": [{"buffer": "x", "mode": "write"}]}`, policy.System)
		wantCount(t, r, "faults for one block", r.Counters.GPUFaultBatches, firstTouches)

		// The input crosses once and then moves; the host reads the output where it is.
		r = on(t, spec, "first-touch"+small, policy.System)
		wantMoved(t, r, 8*mib, 0)
		wantCount(t, r, "remote bytes", r.Counters.RemoteBytes, 2*8*mib)
		r = on(t, spec+":system.counter_threshold=0", "first-touch"+small, policy.System)
		wantMoved(t, r, 0, 0)
		wantCount(t, r, "remote bytes", r.Counters.RemoteBytes, (3+1)*8*mib)
	}
	full := on(t, "gh200:device.memory=4MiB", "first-touch"+small, policy.System)
	wantMoved(t, full, 0, 0)
}

func TestWithoutConcurrentAccessALaunchTakesAllManagedMemory(t *testing.T) {
	const wsl = "t4:concurrent_managed_access=false"
	const two = `{"op": "alloc", "buffer": "used", "bytes": "4MiB", "memory": "managed"}
		{"op": "alloc", "buffer": "idle", "bytes": "4MiB", "memory": "managed"}
		{"op": "host", "accesses": [{"buffer": "used", "mode": "write"}, {"buffer": "idle", "mode": "write"}]}
		{"op": "kernel", "stream": 1, "accesses": [{"buffer": "used", "mode": "read", "bytes": 8}]}`
	const touch = `{"op": "host", "accesses": [{"buffer": "idle", "mode": "read"}]}`
	r := on(t, wsl, two+`{"op": "sync"}`+touch, policy.AsRecorded)
	wantMoved(t, r, 8*mib, 4*mib)
	wantCount(t, r, "GPU faults", r.Counters.GPUFaultBatches, 0)
	wantMoved(t, on(t, "jetson-nano", two+`{"op": "sync", "stream": 1}`+touch, policy.AsRecorded), 0, 0)
	for _, spec := range []string{wsl, "jetson-nano"} {
		wantVerdict(t, on(t, spec, two+`{"op": "host", "time": "1s"}`+touch, policy.AsRecorded), result.IllegalAccess,
			`"idle"`, "cudaDeviceSynchronize")
		wantVerdict(t, on(t, spec+":device.memory=6MiB", two, policy.AsRecorded), result.OutOfMemory, `"idle"`)
		wantVerdict(t, on(t, spec, two, policy.ManagedPrefetch), result.Unsupported, "concurrent")
	}
}

func TestJetsonsPinnedMemoryIsSlowForTheCPUToRead(t *testing.T) {
	var pinned result.Result
	for mode, slowdown := range map[string]time.Duration{"read": 12, "write": 1} {
		work := `{"op": "alloc", "buffer": "a", "bytes": "8MiB"}
			{"op": "host", "accesses": [{"buffer": "a", "mode": "` + mode + `"}]}
			{"op": "kernel", "accesses": [{"buffer": "a", "mode": "read"}]}`
		managed := on(t, "jetson-nano", work, policy.Managed)
		pinned = on(t, "jetson-nano", work, policy.ZeroCopy)
		wantNear(t, "a "+mode+" of pinned memory", pinned.Breakdown[result.Host],
			slowdown*managed.Breakdown[result.Host], 0.001)
	}
	wantCount(t, pinned, "remote bytes", pinned.Counters.RemoteBytes, 0)
}

func TestAMDMigratesByGranuleOnlyWithXNACK(t *testing.T) {
	off := on(t, "mi250x", "grain"+small, policy.AsRecorded)
	wantMoved(t, off, 0, 0)
	wantCount(t, off, "remote bytes, with reuse only when fine", off.Counters.RemoteBytes, 3*(8+1)*8*mib)
	wantMoved(t, on(t, "mi250x", "grain"+small, policy.ManagedPrefetch), 16*mib, 8*mib)
	for granule, bytes := range map[string]int64{"64KiB": 64 * kib, "2MiB": 2 * mib, "1GiB": 8 * mib} {
		r := on(t, "mi250:xnack=true:driver.granule="+granule, "peek"+small, policy.AsRecorded)
		wantMoved(t, r, 8*mib+2*bytes, 8*mib+2*bytes)
		wantCount(t, r, "GPU faults", r.Counters.GPUFaultBatches, 8*mib/bytes+2)
	}
	stack := on(t, "mi250:xnack=true", "pseudo-usm"+small, policy.System)
	wantMoved(t, stack, 8*mib, 8*mib)
	wantCount(t, stack, "remote bytes of the stack", stack.Counters.RemoteBytes, 3*512)
}

func TestAMDEvictsWholeRanges(t *testing.T) {
	r := on(t, "mi250x:xnack=true:device.memory=256MiB",
		`{"op": "alloc", "buffer": "x", "bytes": "258MiB", "memory": "managed"}
		{"op": "kernel", "accesses": [{"buffer": "x", "mode": "write"}]}`, policy.AsRecorded)
	wantMoved(t, r, 0, 256*mib/32)
}

func TestOnAnAPUFaultsMapAndTheAllocatorSetsTheSpeed(t *testing.T) {
	const trace = "ping-pong,size=64MiB,iterations=1000"
	system := on(t, "mi300a", trace, policy.System)
	copied := on(t, "mi300a", trace, policy.Copy)
	wantMoved(t, system, 0, 0)
	wantCount(t, system, "faults, one for each granule", system.Counters.GPUFaultBatches, 32)
	wantCount(t, system, "remote bytes", system.Counters.RemoteBytes, 0)
	wantMoved(t, copied, 1000*64*mib, 1000*64*mib)
	wantSlower(t, "kernels in malloc memory", system.Kernels[0].Time, copied.Kernels[0].Time, 1.5)
	wantCount(t, system, "faults after a prefetch",
		on(t, "mi300a", trace, policy.ManagedPrefetch).Counters.GPUFaultBatches, 0)

	wantVerdict(t, on(t, "mi300a:device.memory=100MiB", trace, policy.System), result.OK)
	wantVerdict(t, on(t, "mi300a:device.memory=100MiB", trace, policy.Copy), result.OutOfMemory, "share")
	wantVerdict(t, on(t, "mi300a:xnack=false", trace, policy.System), result.Unsupported, "HSA_XNACK=1")
}

func TestIntelMovesWholeAllocations(t *testing.T) {
	r := on(t, "pvc", "peek"+small, policy.AsRecorded)
	wantMoved(t, r, 3*8*mib, 3*8*mib)
	wantCount(t, r, "transfers", r.Counters.H2DTransfers+r.Counters.D2HTransfers, 6)
	wantCount(t, r, "faults", r.Counters.CPUFaults+r.Counters.GPUFaultBatches, 3)
	wantVerdict(t, on(t, "pvc:device.memory=4MiB", "peek"+small, policy.AsRecorded), result.OutOfMemory, `"state"`)

	const unused = `{"op": "alloc", "buffer": "a", "bytes": "4MiB", "memory": "managed"}
		{"op": "alloc", "buffer": "b", "bytes": "4MiB", "memory": "managed"}
		{"op": "kernel", "accesses": [{"buffer": "a", "mode": "write", "bytes": 8}]}`
	wantMoved(t, on(t, "pvc", unused, policy.AsRecorded), 4*mib, 0)
	wantMoved(t, on(t, "pvc:driver.indirect_access=true", unused, policy.AsRecorded), 8*mib, 0)
}

func TestFPGALocations(t *testing.T) {
	apart := on(t, "fpga", "locations", policy.AsRecorded)
	together := on(t, "fpga", "locations,locations=1", policy.AsRecorded)
	wantNear(t, "with all in one location, the kernel", together.Kernels[1].Time,
		4*time.Duration(apart.Kernels[1].Time), 0.001)
	wantVerdict(t, on(t, "fpga", "locations,locations=1,size=2GiB", policy.AsRecorded), result.OutOfMemory,
		"buffer_location 0")
	const located = `{"op": "alloc", "buffer": "x", "bytes": 8, "memory": %q, "location": %d}`
	wantVerdict(t, on(t, "fpga", fmt.Sprintf(located, traces.Device, 99), policy.AsRecorded), result.RuntimeError,
		"buffer_location 99", "0 or 1")
	wantVerdict(t, on(t, "fpga", fmt.Sprintf(located, traces.Managed, 0), policy.AsRecorded), result.RuntimeError,
		"use location 4")
	elsewhere := on(t, "t4", fmt.Sprintf(located, traces.Device, 99), policy.AsRecorded)
	if !elsewhere.HasWarning("ignored-location") {
		t.Errorf("on a GPU: %+v", elsewhere)
	}
	shared := on(t, "fpga", "peek"+small, policy.ManagedPrefetch)
	wantMoved(t, shared, 0, 0)
	wantCount(t, shared, "remote bytes", shared.Counters.RemoteBytes, 3*2*8*mib)
}

func TestArgumentBlockOfAParallelRegion(t *testing.T) {
	kernel := func(parameters string, runtime traces.Runtime) result.Result {
		return on(t, "t4", "parallel-regions,"+parameters, policy.AsRecorded, runtime)
	}
	wantVerdict(t, kernel("arguments=private", traces.GCC), result.IllegalAccess, `"rows"`, "stack")
	wantSlower(t, "global against team memory", kernel("arguments=global", traces.GCC).Kernels[0].Time,
		kernel("arguments=team", traces.GCC).Kernels[0].Time, 4)
	wantSlower(t, "LLVM's spill", kernel("size=1KiB", traces.LLVM).Kernels[0].Time,
		kernel("size=1KiB", traces.GCC).Kernels[0].Time, 4)
	wantVerdict(t, kernel("size=48KiB", traces.GCC), result.OK)
	wantVerdict(t, kernel("size=49KiB", traces.GCC), result.OutOfMemory, "48 KiB")
	wantVerdict(t, kernel("size=64KiB", traces.LLVM), result.OutOfMemory, "heap")
	wantVerdict(t, kernel("size=1MiB,arguments=global", traces.GCC), result.OK)
}

func TestMachinesWarnOfThinEvidenceAndIgnoredKeys(t *testing.T) {
	for spec, want := range map[string][2]bool{
		"t4": {false, false}, "t4:xnack=true": {false, true}, "mi250x:xnack=true": {false, false},
		"mi300a:hmm=true": {true, true}, "pvc": {true, false}, "jetson-nano": {true, false}, "fpga": {true, false},
	} {
		r := on(t, spec, "peek"+small, policy.Copy)
		if got := [2]bool{r.HasWarning("thin-evidence"), r.HasWarning("ignored-setting")}; got != want {
			t.Errorf("%s: %v", spec, r.Warnings)
		}
	}
}

func TestTheCPUStreamsOverACoherentLink(t *testing.T) {
	r := on(t, "gh200", `{"op": "alloc", "buffer": "x", "bytes": "1GiB"}
		{"op": "kernel", "accesses": [{"buffer": "x", "mode": "write"}]}
		{"op": "phase", "name": "read"} {"op": "host", "threads": 64, "accesses": [{"buffer": "x", "mode": "read"}]}`,
		policy.System)
	wantNear(t, "reading 1 GiB at the published 238.4 GB/s", r.Phases[1].Time, 4504*time.Microsecond, 0.05)
}

func TestKernelsOnTwoStreamsShareOnlyTheirOwnLocation(t *testing.T) {
	const trace = `{"op": "alloc", "buffer": "x", "bytes": "1GiB", "memory": "device", "location": 0}
		{"op": "alloc", "buffer": "y", "bytes": "1GiB", "memory": "device", "location": %d}
		{"op": "kernel", "stream": 1, "threads": 8, "accesses": [{"buffer": "x", "mode": "read"}]}
		{"op": "kernel", "stream": 2, "threads": 8, "accesses": [{"buffer": "y", "mode": "read"}]}`
	wantSlower(t, "one location against two", on(t, "fpga", fmt.Sprintf(trace, 0), policy.AsRecorded).Time,
		on(t, "fpga", fmt.Sprintf(trace, 1), policy.AsRecorded).Time, 1.95)
}

func TestMixedMachines(t *testing.T) {
	const second = `{"op": "alloc", "buffer": "x", "bytes": "8GiB"}
		{"op": "kernel", "device": 1, "accesses": [{"buffer": "x", "mode": "read", "bytes": 8}]}`
	wantVerdict(t, on(t, "t4+t4+jetson-nano", second, policy.ZeroCopy), result.OK)
	wantVerdict(t, on(t, "t4+mi300a", `{"usmsim_trace": 1, "requires": ["self_maps"]}`+second, policy.Managed),
		result.OK)
	for spec, want := range map[string]result.Verdict{"t4+gh200": result.OK, "gh200+t4": result.Unsupported} {
		m, err := machine.Open(spec)
		if err != nil {
			t.Fatal(err)
		}
		placed := model.Options{Machines: []machine.Machine{m}, Places: map[string]policy.Policy{"x": policy.System}}
		wantVerdict(t, replayWith(t, typed(second), policy.Managed, placed), want)
	}
}

func TestAGranuleIsClippedToItsRange(t *testing.T) {
	wantMoved(t, on(t, "mi250:xnack=true:driver.granule=1GiB:device.memory=64MiB", "peek"+small, policy.AsRecorded),
		12*mib, 12*mib)
}
