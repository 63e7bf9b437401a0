package migration

import (
	"math/bits"
	"slices"
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/result"
)

// serviceSteps is the effort of serving one block, in steps of the meter.
const serviceSteps = 8

// A batch holds the faults that the driver serves together. UVM takes the entries that are ready in the
// GPU's fault buffer, up to a limit, and merges those of one page (fetch_fault_buffer_entries).
type batch struct {
	faults []fault
	spare  []fault // Room for the sort.
	merged blockFaults
}

// A fault is some pages of one word of a block's masks, on which one walk has faulted.
type fault struct {
	key   int64 // The block's.
	pages uint64
	walk  int32  // Its index.
	page  uint32 // The first of them, within the block.
}

// blockFaults are a batch's faults in one block.
type blockFaults struct {
	block  *block
	pages  mask
	stores mask // Those of pages on which a store faulted.
}

func (d *Driver) blockOf(f *fault) *block {
	r := d.walks[f.walk].region
	return r.blocks[f.key-r.key]
}

// mergeFaults returns those in the block that some sorted faults begin with, until the next call, and their number.
// It leaves the others after that number.
func (d *Driver) mergeFaults(faults []fault) (merged *blockFaults, count int) {
	merged = &d.batch.merged
	*merged = blockFaults{block: d.blockOf(&faults[0])}
	for i, key := 0, faults[0].key; i < len(faults) && faults[i].key == key; i++ {
		f := faults[i]
		// Two blocks have one key where a policy keeps a buffer alive whose addresses the program has reused.
		if d.blockOf(&f) != merged.block {
			continue
		}
		copy(faults[count+1:], faults[count:i]) // Those of the other block move up, over this one.
		count++
		merged.pages[f.page/64] |= f.pages
		if d.walks[f.walk].write {
			merged.stores[f.page/64] |= f.pages
		}
	}
	return merged, count
}

// addFault puts one page of a walk's region into the batch.
func (d *Driver) addFault(w *walk, page int64) {
	shift := d.blockShift & 63
	index := page & (1<<shift - 1)
	d.addFaults(w, page>>shift, int(index>>6), 1<<(index&63))
}

// addFaults puts some pages of one word of a block into the batch. A block that several regions share
// is charged to the first of them to fault.
func (d *Driver) addFaults(w *walk, blockIndex int64, word int, pages uint64) {
	b := d.blockAt(w.region, blockIndex)
	if b.owner != w.region && !slices.ContainsFunc(d.batch.faults, func(f fault) bool { return d.blockOf(&f) == b }) {
		b.owner = w.region
	}
	page := uint32(word*64 + bits.TrailingZeros64(pages))
	d.batch.faults = append(d.batch.faults, fault{key: b.key, pages: pages, walk: w.index, page: page})
}

// pastPage returns the first position, after one that lies on some page, to lie on another page or in
// another touch.
func (d *Driver) pastPage(w *walk, position, page int64) int64 {
	address, length := w.segment(position)
	return position + min(length, (page+1)<<d.pageShift-address)
}

// gatherFaults puts up to quota of the faulting pages in a walk's window into the batch. It returns the
// position up to which all faults are then served, and how many pages it took.
func (d *Driver) gatherFaults(w *walk, quota int64) (served, taken int64) {
	d.addFault(w, w.faultPage)
	pastFirst := d.pastPage(w, w.fault, w.faultPage)
	switch {
	case w.faultMask != nil:
		// The mask skips pages, so only the first fault is sure to be served.
		_, taken = d.gatherDense(w, pastFirst, quota-1, w.faultMask)
		served = pastFirst
	case !w.hasGaps && w.perThread == 0:
		served, taken = d.gatherDense(w, pastFirst, quota-1, &d.wholeBlock)
	case d.canGatherRandom(w):
		served, taken = d.gatherRandom(w, pastFirst, quota-1)
	default:
		served, taken = d.gatherByTouch(w, pastFirst, quota-1)
	}
	return served, 1 + taken
}

// gatherByTouch takes the faults that follow the window's first, one at a time. Its results are those of
// gatherFaults, without that first fault.
func (d *Driver) gatherByTouch(w *walk, from, quota int64) (served, taken int64) {
	served = from
	fault := w.fault
	for ; taken < quota; taken++ {
		if w.perThread > 0 {
			// In a blocked access a thread stalls at its first fault, so the next is another thread's.
			inPass := fault % w.pass
			nextThread := min(inPass-inPass%w.perThread+w.perThread, w.pass)
			from = max(from, fault-inPass+nextThread)
		}
		var page int64
		fault, page = d.nextFault(w, from, w.windowEnd)
		if fault == noFault {
			break
		}
		d.addFault(w, page)
		from = d.pastPage(w, fault, page)
		if w.perThread == 0 {
			served = from
		}
	}
	return served, taken
}

// gatherDense takes up to quota of the window's faulting pages from a position on, a word of the mask at
// a time, and only those among the given pages of each block. It returns the position past the last that
// it took, and their number.
func (d *Driver) gatherDense(w *walk, from, quota int64, among *mask) (past, taken int64) {
	shift := d.blockShift & 63
	past = from
	for from < w.windowEnd && taken < quota {
		address, contiguous := w.segment(from)
		length := min(contiguous, w.windowEnd-from)
		page, end := d.pagesOf(spans.Of(address, length))
		for page < end && taken < quota {
			blockIndex := page >> shift
			index := page & (1<<shift - 1)
			word := int(index>>6) & (maskWords - 1)
			width := min(64-index&63, 1<<shift-index, end-page) // To the end of the word, block or segment.
			page += width

			inSegment := ^uint64(0) >> ((64 - width) & 63) << (index & 63)
			faults := d.faulting(w.region.blocks[blockIndex], w, word) & among[word] & inSegment
			if faults == 0 {
				continue
			}
			taken += int64(bits.OnesCount64(faults))
			for ; taken > quota; taken-- {
				faults &^= 1 << 63 >> (bits.LeadingZeros64(faults) & 63) // Drop the highest page.
			}
			d.addFaults(w, blockIndex, word, faults)
			nextPage := blockIndex<<shift + int64(word*64+bits.Len64(faults))
			past = from + min(contiguous, nextPage<<d.pageShift-address)
		}
		from += length
	}
	return past, taken
}

// beginBatch counts and charges a CPU fault, or a batch of GPU faults with some entries, that is raised
// at some progress of the task. The last batch's copies are complete by then, since UVM waits for its
// replay (uvm_parent_gpu_service_replayable_faults).
func (d *Driver) beginBatch(by processor, cause *Region, progress, entries int64) {
	worked := time.Duration(float64(progress) * d.clock.perPosition)
	d.now += worked - d.clock.worked
	d.clock.worked = worked
	d.waitForCopies()
	if by == host {
		d.gpu = cause.home
		d.counters.CPUFaults++
		d.charge(cause, result.Fault, d.perHostThread(d.gpu.prices.cpuFault))
	} else {
		d.counters.GPUFaultBatches++
		d.load.batches++
		d.load.entries += entries
		d.charge(cause, result.Fault, d.gpu.prices.batch+time.Duration(entries)*d.gpu.prices.fault)
	}
	d.dense.recordBatch(cause, progress, entries)
}

// serveBatch serves the gathered blocks in order of address (service_fault_batch). UVM then flushes the
// fault buffer, so faults that did not get in are raised again, and no queue carries over.
func (d *Driver) serveBatch(by processor) {
	d.batch.sort()
	for unserved := d.batch.faults; len(unserved) > 0; {
		served := d.serveSparseFaults(by, unserved)
		if served == 0 {
			var faults *blockFaults
			faults, served = d.mergeFaults(unserved)
			d.meter.Spend(serviceSteps)
			d.expand(faults.block)
			d.gpu.rulesFor(faults.block.owner).handler.serve(d, by, faults)
		}
		unserved = unserved[served:]
	}
	d.batch.faults = d.batch.faults[:0]
}
