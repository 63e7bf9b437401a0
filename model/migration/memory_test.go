package migration_test

import (
	"runtime"
	"testing"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

func TestAnEvictedBlockKeepsNoFreedOneInMemory(t *testing.T) {
	r := newRig(t, "t4", 8*mib)
	r.kernel(traces.Write, r.all)
	next := r.allocate(1, 8*mib)
	r.kernel(traces.Write, spans.Of(2*mib, 4*mib))
	isInMemory := r.region.WatchBlock(1)
	// This leaves room for the second buffer only, whose blocks follow those of the first in the order of eviction.
	r.finish(r.driver.ReserveDevice(r.now, 0, "plain", r.driver.UncommittedBytes(0)-4*mib))
	r.want("evicted bytes", r.counters.EvictedBytes, 8*mib)
	r.driver.Free(next)

	runtime.GC()
	if isInMemory() {
		t.Error("a block of the freed buffer is still in memory")
	}
	runtime.KeepAlive(r)
}

func TestASmallBufferInheritsNoRoomFromAHugeOne(t *testing.T) {
	r := newRig(t, "t4", mib)
	r.driver.Free(r.allocate(1, 8192*mib))
	r.allocate(1, 4*mib)
	if room := r.region.RoomForBlocks(); room > 64 {
		t.Errorf("a buffer of 2 blocks holds room for %d", room)
	}
}
