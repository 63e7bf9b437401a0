package executor

// This file checks a kernel's stated time against the device's memory.

import (
	"math"
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/op"
)

// A RaisedKernel is a kernel whose stated time the device's memory does not allow.
type RaisedKernel struct {
	Name   string        `state:"total"`
	Stated time.Duration `state:"total"`
	Raised time.Duration `state:"total"`
}

// raiseToMemoryTime returns a kernel's stated time or, if that is longer, what the bytes that it cannot do
// without take at the peak bandwidth. It notes the first kernel that it raises.
func (x *Executor) raiseToMemoryTime(
	work *op.Work, device *machine.Device, stated time.Duration, estimate *kernelEstimate,
) time.Duration {
	if stated >= estimate.allMemory {
		return stated // The estimate has more bytes, at a lower rate.
	}
	bytes := compulsoryBytes(work, op.Loads, device.Cache) + compulsoryBytes(work, op.Stores, device.Cache)
	floor := dma.Time(bytes, device.Bandwidth)
	if stated >= floor {
		return stated
	}
	if x.totals.FirstRaised.Name == "" {
		x.totals.FirstRaised = RaisedKernel{Name: op.KernelName(work.Name), Stated: stated, Raised: floor}
	}
	return floor
}

// compulsoryBytes returns what a kernel's loads, or its stores, must move past a cache however well it is used.
// It errs low, since it overrules what the user has said.
func compulsoryBytes(work *op.Work, side op.Side, cacheBytes int64) float64 {
	cache := float64(cacheBytes)
	counted := map[*op.Allocation]spans.Set{}
	var total float64
	for i := range work.Accesses {
		a := &work.Accesses[i]
		isOfSide := side == op.Loads && a.Mode.Reads() || side == op.Stores && a.Mode.Writes()
		if !isOfSide || a.IsInexact || a.Len() == 0 {
			continue
		}
		// Accesses that overlap, as those of a stencil do, may share their bytes through the cache.
		ranges := counted[a.Allocation]
		newShare := 1 - float64(ranges.LenWithin(a.Span))/float64(a.Len())
		ranges.Add(a.Span)
		counted[a.Allocation] = ranges

		firstPass := newShare * distinctBytes(a, side)
		total += firstPass + float64(a.Passes-1)*max(0, firstPass-cache)
	}
	// The cache may be full of its data when the kernel starts, and when it ends.
	return max(0, total-cache)
}

// distinctBytes returns how many different bytes one pass of an access loads, or stores.
func distinctBytes(a *op.Access, side op.Side) float64 {
	length := float64(a.Len())
	touched := float64(a.Touches) * float64(a.Element)
	switch {
	case a.HasSummary():
		return a.Summary.Distinct(side, a.Summary.Threads)
	case a.Scattered():
		return -length * math.Expm1(-touched/length) // Some touches fall on the same element.
	default:
		return min(length, touched)
	}
}
