package model

import (
	"slices"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/internal/warnings"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
)

// warnings returns the assumptions that a row rests on: those of the trace, of the policy, of the machine
// and of the run.
func (r *row) warnings(a *analysis, ofTrace warnings.List) []result.Warning {
	list := warnings.List{} // In JSON it is never null.
	if r.policy == policy.AsRecorded {
		for i := range a.flow.Divergences {
			list.Add(result.CodeDivergentCopies, "%s", a.flow.Divergences[i].String())
		}
	}
	run := r.chosen[asStated]
	list = append(list, ofTrace...)
	list = append(list, run.warnings...)
	warnAboutMachine(&list, r.machine, a.summary)
	if r.setsXNACK {
		list.Add("runtime-sets-xnack", "libgomp sets HSA_XNACK=1 for a program that requires unified memory; "+
			"if you set HSA_XNACK=0 yourself, say --set xnack=false")
	}
	if run.failure != nil {
		return list
	}
	if r.policy.IsOracle() {
		list.Add(result.CodeKnowsFuture, "the time is the best case for such a rewrite, "+
			"since the policy is an oracle that knows every access in advance")
	}
	// A kernel's time has its stalls, which are the policy's doing.
	isMostlyKernels := 2*result.Seconds(r.result.Breakdown[result.Kernel]) > r.result.Time
	for _, kernel := range r.result.Kernels {
		if isMostlyKernels && 2*kernel.Time > r.result.Time && a.summary.hasOneThread(kernel.Name) {
			list.Add(result.CodeOneThread, "kernel %q takes most of the time, on one thread; "+
				"spread its work over threads before you choose a policy", kernel.Name)
		}
	}
	totals := run.totals
	if kernel := totals.FirstRaised; kernel.Name != "" {
		list.Add("raised-kernel-time", "the time of kernel %q is raised from %s to %s; its bytes take that at the "+
			"peak bandwidth of %s, so if it was measured on another card, name that in the trace's recorded_on",
			kernel.Name, units.Duration(kernel.Stated), units.Duration(kernel.Raised), r.machine.Name)
	}
	if totals.UnknownReuse {
		list.Add(result.CodeUnknownReuse, "the time is a lower bound, since kernels read over the link and the "+
			`recording does not show how often; rebuild the program with "usmsim cc" to compare this policy`)
	}
	if totals.Counters.EvictedBytes > 0 {
		list.Add("eviction",
			"the data does not fit the device, so the driver evicts; times past capacity are the least certain")
		if evictionIsUncalibrated(r.machine) {
			list.Add("uncalibrated-eviction",
				"eviction was not calibrated on %s, so its cost is a preset's", r.machine.Name)
		}
	}
	if totals.FirstInBrk != "" {
		list.Add("brk-heap", "buffer %q lies in malloc's brk heap, which AMD's driver never migrates; prefetch it, or "+
			"run with MALLOC_MMAP_THRESHOLD_=131072, which is --set mmap_threshold=128KiB here", totals.FirstInBrk)
	}
	if totals.PeakSpilledBytes > 0 {
		list.Add("spill", "device allocations do not fit, so %s spill to host memory; kernels use those bytes over "+
			"the link, and which they are is assumed", units.Bytes(totals.PeakSpilledBytes))
	}
	if totals.BlockedEviction {
		list.Add("blocked-eviction", "threads that each have a row need more memory at once than fits, "+
			"which can thrash; let neighbouring threads touch neighbouring elements, or work in pieces")
	}
	if run.thrashed {
		list.Add("thrashing",
			"pages move back and forth so fast that the driver throttles them, or pins them to one side")
	}
	return list
}

// evictionIsUncalibrated reports whether a calibration has left the cost of eviction as its preset had it.
func evictionIsUncalibrated(m *machine.Machine) bool {
	quantity, _ := m.Quantity("driver.eviction")
	return quantity.From.SourceKind() == machine.NotCalibrated
}

// warnAboutMachine adds what a machine ignores of its settings and of the trace, and what its model leaves out.
func warnAboutMachine(list *warnings.List, m *machine.Machine, summary *traceSummary) {
	for _, key := range m.Ignored() {
		list.Add("ignored-setting", "%s does not apply to %s, and is ignored there", key, m.Name)
	}
	var caveats []string
	for _, device := range m.Devices() {
		if device.Caveat != "" && !slices.Contains(caveats, device.Caveat) {
			caveats = append(caveats, device.Caveat)
			list.Add("thin-evidence", "the evidence for %s is thin: %s", m.Name, device.Caveat)
		}
		if device.AutoZeroCopy == machine.On && !device.ReachesPageable() {
			list.Once("ignored-setting",
				"auto_zero_copy is ignored on a device of %s that cannot reach pageable memory", m.Name)
		}
	}
	if summary.hasLocations && m.Vendor != machine.FPGA {
		list.Add("ignored-location", "locations are ignored on %s, which has one memory", m.Name)
	}
	if m.IsSeparateComputers() {
		list.Add("separate-computers", "%s is several computers, and their network is not modelled; "+
			"they are taken to share one memory, so the times are a best case", m.Name)
	} else if !allArePeers(m.Devices()[:min(summary.devices, 1+len(m.Others))]) {
		list.Add("no-peer-links",
			"data that passes between devices with no peer link goes through the host; set link.peer_bandwidth if they have one")
	}
}

// warnIfPrecisionsDiffer says so if the same flops would be priced in FP64 on one machine and in FP32 on another.
func warnIfPrecisionsDiffer(list *warnings.List, machines []machine.Machine) {
	nameWith := map[int]string{}
	for _, m := range slices.Backward(machines) {
		nameWith[m.Device.FlopsBits()] = m.Name
	}
	if nameWith[64] != "" && nameWith[32] != "" {
		list.Add("mixed-precision", "flops count as FP64 on %s, but as FP32 on %s; "+
			"give each machine the device.flops of your kernels' precision", nameWith[64], nameWith[32])
	}
}

// allArePeers reports whether a peer link joins each two of some devices.
func allArePeers(devices []machine.Machine) bool {
	for i := 1; i < len(devices); i++ {
		if devices[0].PeerBandwidth(&devices[i]) == 0 {
			return false
		}
	}
	return true
}
