package executor

// This file follows where glibc's malloc puts each block, since AMD's driver migrates a block that has a
// mapping of its own, and never one in the brk heap.

import (
	"time"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/internal/coherent"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// maxMmapThreshold is glibc's DEFAULT_MMAP_THRESHOLD_MAX. A block of this size or more always has its own mapping.
const maxMmapThreshold = 32 * units.MiB

// comesFromBrk reports whether malloc would serve a request from the brk heap at present.
func (x *Executor) comesFromBrk(request *op.Allocation) bool {
	if request.Memory != traces.Heap {
		return false
	}
	if fixed := x.machine.MmapThreshold; fixed > 0 {
		return request.Bytes < fixed
	}
	return !op.HasFreshPages(request.Bytes) || request.Bytes <= x.largestFreedMapping
}

// canMoveThreshold reports whether a heap block is of a size that glibc's threshold for mmap may rise past.
func (x *Executor) canMoveThreshold(request *op.Allocation) bool {
	return request.Memory == traces.Heap && x.machine.MmapThreshold == 0 && request.Bytes < maxMmapThreshold
}

// raiseMmapThreshold follows the free of a heap block. Once a block with its own mapping has been freed, glibc
// serves all requests up to that size from the brk heap (__libc_free).
func (x *Executor) raiseMmapThreshold(a *allocation) {
	if !a.inBrk && x.canMoveThreshold(a.request) {
		x.largestFreedMapping = max(x.largestFreedMapping, a.request.Bytes)
	}
}

// placeUnregistered is for memory that the driver first learns of by a kernel's fault, and not by a prefetch or
// advice. KFD then makes the host the preferred location of the brk heap and of the main stack
// (svm_range_create_unregistered_range).
func (x *Executor) placeUnregistered(a *allocation) {
	if !a.region.KeepsBrkOnHost() {
		return
	}
	if !a.inBrk && a.request.Memory != traces.Stack {
		// A free that the trace does not show, as in a library, may have raised the threshold.
		a.mayStayOnHost = x.canMoveThreshold(a.request)
		return
	}
	a.region.KeepOnHost()
	if a.inBrk && op.HasFreshPages(a.request.Bytes) && x.totals.FirstInBrk == "" {
		x.totals.FirstInBrk = a.account.Name
	}
}

// brkSlack returns how much longer than its stalls a kernel waits if the blocks that may lie in the brk heap do.
func (x *Executor) brkSlack(work *op.Work, inPlace coherent.Work, stalls time.Duration) time.Duration {
	for i := range work.Accesses {
		access := &work.Accesses[i]
		a := x.allocationOf(access.Range)
		if a.mayStayOnHost {
			isCoarse := a.coarseGrained.Covers(access.Span)
			inPlace.Uses = append(inPlace.Uses, coherent.Use{Access: access, Holder: dma.Host, Share: 1, Coarse: isCoarse})
		}
	}
	if len(inPlace.Uses) == 0 {
		return 0
	}
	x.totals.MayBeInBrk = true
	return max(0, coherent.Stall(x.machines, x.links, &inPlace)-stalls)
}
