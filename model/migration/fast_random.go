package migration

import (
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// This is the fast path that finds the faults of a random access. Past the device's capacity nearly every random
// touch faults, alone in a block that is nearly empty, so a replay is millions of very small services. Those are in
// fast_sparse.go.

// canGatherRandom reports whether a walk is random, and none of its touches straddles two pages.
func (d *Driver) canGatherRandom(w *walk) bool {
	withinPages := d.pageSize%w.touch == 0 && w.base%w.touch == 0
	return d.meter.Shortcuts() && w.access.Pattern == traces.Random && withinPages
}

// gatherRandom does for such a walk what gatherByTouch does. It draws many touches at a time.
func (d *Driver) gatherRandom(w *walk, from, quota int64) (served, taken int64) {
	served = from
	for from < w.windowEnd && taken < quota {
		firstTouch := from % w.pass / w.touch
		leftInWindow := (w.windowEnd - from + w.touch - 1) / w.touch
		leftInPass := w.access.Touches - firstTouch
		count := min(quota-taken, leftInWindow, leftInPass, int64(len(d.offsets)))
		offsets := d.offsets[:count]
		w.draw(firstTouch, offsets)
		d.meter.Spend(count)

		before := len(d.batch.faults)
		if touches := d.addFaultsAt(w, offsets); touches > 0 {
			served = from + int64(touches)*w.touch
		}
		taken += int64(len(d.batch.faults) - before)
		from += count * w.touch
	}
	return served, taken
}

// addFaultsAt puts those of some touches that fault into the batch. It returns how many touches there are up to the
// last of those.
func (d *Driver) addFaultsAt(w *walk, offsets []int64) (touches int) {
	for i, offset := range offsets {
		address := uint64(w.base + offset)
		blockIndex := int64(address / uint64(op.Block))
		inBlock := address % uint64(op.Block)
		page := inBlock >> (d.pageShift & 63)
		f := fault{key: w.region.key + blockIndex, pages: 1 << (page % 64), walk: w.index, page: uint32(page)}
		switch b := w.region.blocks[blockIndex]; {
		case b != nil && b.form == compactForm:
			if b.compact.onDevice>>(inBlock/uint64(bigPage))&1 == 0 {
				d.batch.faults = append(d.batch.faults, f)
				touches = i + 1
			}
		case d.faulting(b, w, int(page/64))&f.pages != 0:
			d.addFaults(w, blockIndex, int(page/64), f.pages)
			touches = i + 1
		}
	}
	return touches
}
