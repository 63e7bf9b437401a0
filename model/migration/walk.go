package migration

import (
	"math/bits"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

const (
	warpThreads = 32
	// noFault stands in for the position of a fault where there is none.
	noFault = -1
	// multiWarpFaultSpacing is the distance, in small pages, between the faults that reach a batch when
	// several warps fault on each page.
	multiWarpFaultSpacing = 6
)

// A walk is one access in progress. It lays the touches of all passes end to end, in the order in which
// they are made, and a position counts bytes along that line. Addresses and page numbers count from the
// start of the region's first block.
type walk struct {
	access *op.Access
	region *Region
	rules  *pagingRules
	by     processor
	index  int32 // Among the driver's walks.
	write  bool

	base    int64 // The address of the range.
	touch   int64 // Positions that one touch takes.
	pass    int64 // Positions in one pass.
	total   int64 // Positions in all passes.
	hasGaps bool  // Whole pages may lie between two touches.

	stages *stageOrder // Nil unless the access has stages.

	window         int64 // Positions that the resident threads cover at once.
	threadSpacing  int64 // Bytes between the touches of neighbouring threads.
	rowPositions   int64 // In a blocked access, the positions that each thread owns; else 0.
	perThread      int64 // The same, if a batch takes only the first fault of each thread; else 0.
	gridStride     int64 // In a grid-stride loop, the positions that all threads cover at once; else 0.
	entriesPerPage int64 // Entries of a batch that one faulting page takes.
	maxBatchPages  int64 // The pages that it can put into one batch.
	faultMask      *mask // If not nil, only faults on these pages of each block reach a batch.

	done   int64   // All touches before this position have been made.
	remote []int64 // By processor: the positions before done that went over a link to its memory.

	// For the batch being gathered.
	windowEnd int64
	fault     int64 // The position of the window's first fault, or noFault.
	faultPage int64 // The page of that fault.
	served    int64 // The position up to which the batch serves every fault.
}

// layOut makes a zero walk that of an access, by threads of which only some are resident at once.
func (d *Driver) layOut(w *walk, touch *Touch, by processor, threads, residentThreads int64) {
	a := touch.Access
	w.access = a
	w.region = touch.Region
	w.rules = d.rulesOf(w.region, by)
	w.by = by
	w.write = a.Mode.Writes()
	w.base = w.region.start + a.Start
	w.hasGaps = a.Scattered() || a.Stride-a.Element >= d.pageSize
	if w.hasGaps {
		w.touch = a.Element
		w.pass = a.Touches * a.Element
	} else {
		// A gap smaller than a page skips none, so it may as well be touched.
		w.touch = a.Stride
		w.pass = min((a.Touches-1)*a.Stride+a.Element, a.Len())
	}
	if len(a.Stages) > 0 {
		w.stages = newStageOrder(a, threads, residentThreads)
	}
	w.total = w.pass * a.Passes
	w.window = min(residentThreads, a.Touches) * w.touch

	w.threadSpacing = a.Stride
	switch {
	case a.Scattered():
		w.threadSpacing = d.pageSize
	case a.Pattern == traces.Blocked:
		touchesEach := (a.Touches + threads - 1) / threads
		busyThreads := (a.Touches + touchesEach - 1) / touchesEach
		w.threadSpacing = touchesEach * a.Stride
		w.rowPositions = touchesEach * w.touch
		w.perThread = w.rowPositions
		w.window = min(residentThreads, busyThreads) * w.perThread
	case threads >= 2*residentThreads && a.Touches > threads:
		w.gridStride = threads * w.touch
	}
}

// planBatches works out how a walk's faults fill a batch.
func (d *Driver) planBatches(w *walk, residentThreads int64) {
	pageSize := d.pageSize
	// Each warp that touches a page raises a fault of its own, and the duplicates fill the batch too.
	threadsPerPage := min(pageSize/w.threadSpacing, residentThreads)
	warpsPerPage := max(1, (threadsPerPage+warpThreads-1)/warpThreads)
	w.entriesPerPage = min(warpsPerPage, d.gpu.machine.Driver.PageEntries)
	w.maxBatchPages = d.gpu.machine.Driver.BatchEntries
	if w.by != host && w.writesReadMostly() {
		// A page stays writable only until its block's next service, so no warp gets through on another's fault.
		w.entriesPerPage = warpsPerPage
		if w.perThread > 0 {
			// Served out of turn, a page would be read-only again when the walk came to it. So the pages go in order,
			// as many in a service as the block has threads.
			w.maxBatchPages = max(op.Block/w.threadSpacing, 1)
			w.perThread = 0
		}
	}
	if w.perThread == 0 && w.by != host && w.prefetcherFillsGaps() {
		overflowsBatch := !w.hasGaps && w.window > d.gpu.machine.Driver.BatchEntries*pageSize
		if warpsPerPage > 1 {
			w.faultMask = &d.multiWarpFaultMask
		} else if overflowsBatch {
			w.faultMask = &d.singleWarpFaultMask
		}
	}
}

// prefetcherFillsGaps reports whether the prefetcher brings the pages between scattered faults. Where it
// does not, the same warps fault again until all are served.
func (w *walk) prefetcherFillsGaps() bool {
	return w.rules.tree.threshold < 100 && !w.region.prefersOtherThan(w.by) && !w.writesReadMostly()
}

func (w *walk) writesReadMostly() bool { return w.write && w.region.readMostly }

// faultMask returns the pages of a block whose faults reach a batch: small pages at some spacing, or
// three big pages of four. This is not a rule of the driver. It is empirical, and chosen to match
// profiled transfer counts.
func faultMask(pageSize int64, spacing int) mask {
	var pages mask
	for page := range int(op.Block / pageSize) {
		reachesBatch := page%spacing == 0
		if pageSize >= bigPage {
			reachesBatch = page%4 != 3
		}
		if reachesBatch {
			pages.add(page)
		}
	}
	return pages
}

// segment returns the address at a position, and how many positions from there on lie at consecutive
// addresses.
func (w *walk) segment(position int64) (address, length int64) {
	if position >= w.pass {
		position %= w.pass
	}
	length = w.pass - position
	if w.gridStride > 0 {
		position, length = w.inAddressOrder(position)
	}
	if !w.hasGaps {
		return w.base + position, length
	}
	touch := position / w.touch
	within := position % w.touch
	offset := touch * w.access.Stride
	if w.stages != nil {
		offset = w.stages.offset(touch)
	} else if w.access.Scattered() {
		offset = w.access.Offset(touch)
	}
	// The last strided touch may hang over the end of the range.
	return w.base + min(offset, w.access.Len()-w.touch) + within, w.touch - within
}

// draw fills offsets with those of a random walk, from some touch of a pass on.
func (w *walk) draw(first int64, offsets []int64) {
	if w.stages == nil {
		w.access.Draw(first, offsets)
		return
	}
	for i := range offsets {
		offsets[i] = w.stages.offset(first + int64(i))
	}
}

// reach returns the parts of its range that a walk may touch, from the start of that range.
func (w *walk) reach() spans.Set {
	if w.stages != nil {
		return w.stages.reach
	}
	return spans.Set{spans.Of(0, w.access.Len())}
}

// inAddressOrder maps a position of a grid-stride loop to where it would lie if all threads ran side by
// side, and says how many positions follow it there. In such a loop each wave of resident threads goes
// through the whole range before the next wave starts.
func (w *walk) inAddressOrder(position int64) (ordered, length int64) {
	// The first waves make one more iteration than the others, over the tail of the range.
	iterations := w.pass / w.gridStride
	tail := w.pass % w.gridStride
	wave := max(position/((iterations+1)*w.window), (position-tail)/(iterations*w.window))
	waveOffset := wave * w.window
	waveWidth := min(w.window, w.gridStride-waveOffset)
	inWave := position - iterations*waveOffset - min(tail, waveOffset)
	ordered = inWave/waveWidth*w.gridStride + waveOffset + inWave%waveWidth
	return ordered, min(waveWidth-inWave%waveWidth, w.pass-ordered)
}

// progressAt returns the progress at which a task of some length reaches a position of the walk.
func (w *walk) progressAt(position, length int64) int64 {
	if w.total == length {
		return position
	}
	return mulDiv(position, length, w.total)
}

// positionAt returns the walk's first position that a task of some length reaches at some progress or later.
func (w *walk) positionAt(progress, length int64) int64 {
	if w.total == length {
		return progress
	}
	return w.total - mulDiv(length-progress, w.total, length)
}

// mulDiv returns a × b / divisor, rounded down. The product may exceed 64 bits.
func mulDiv(a, b, divisor int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	quotient, _ := bits.Div64(high, low, uint64(divisor))
	return int64(quotient)
}
