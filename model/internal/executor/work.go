package executor

// This file has what kernels and host code have in common.

import (
	"time"

	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/internal/coherent"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// residentTime returns how long work takes with no stalls, and whether the trace says so. An observed
// time includes the stalls, so it only bounds the estimate.
func residentTime(work *op.Work, estimate time.Duration) (resident time.Duration, stated bool) {
	switch timing := work.Timing; {
	case timing.Resident != nil:
		return *timing.Resident, true
	case timing.Observed != nil:
		return min(estimate, *timing.Observed), false
	default:
		return estimate, false
	}
}

// mustInfer reports whether it is for this executor to work out a resident time from an observed one.
func (x *Executor) mustInfer(timing *op.Timing) bool {
	return x.infersTimes && timing.Resident == nil && timing.Observed != nil
}

// newCost returns a cost of zero, which lasts until the next call.
func (x *Executor) newCost() *migration.Cost {
	x.cost.Reset()
	return &x.cost
}

// occupyLinks books some traffic from ready on, and returns when it is through.
func (x *Executor) occupyLinks(ready time.Duration, traffic dma.Traffic) time.Duration {
	if len(traffic) == 0 {
		return ready
	}
	return x.links.Occupy(x.earliest(), ready, traffic)
}

// addRemoteUse notes that some share of an access of the work in hand goes to another processor's memory.
func (x *Executor) addRemoteUse(access *op.Access, holder dma.Processor, share float64) {
	a := x.allocationOf(access.Range)
	// A peer's device memory is always coarse-grain.
	isCoarse := a.request.Memory == traces.Device || a.coarseGrained.Covers(access.Span)
	use := coherent.Use{Access: access, Holder: holder, Share: share, Coarse: isCoarse, Account: a.account}
	x.remoteWork.Uses = append(x.remoteWork.Uses, use)
}

// accessRemotely adds the cost of the uses that routeAccesses has found to go over a link.
func (x *Executor) accessRemotely(remote coherent.Work, cost *migration.Cost) {
	remote.Uses = x.remoteWork.Uses
	x.remoteWork = remote
	if len(remote.Uses) > 0 {
		x.totals.Inputs.Slack += coherent.OverLinks(x.machines, x.links, &x.remoteWork, cost, &x.totals.Counters)
	}
}
