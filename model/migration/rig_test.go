package migration_test

import (
	"testing"
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

const (
	kib = units.KiB
	mib = units.MiB
)

func preset(t *testing.T, spec string) machine.Machine {
	t.Helper()
	m, err := machine.Open(spec)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func newDriver(m *machine.Machine, counters *result.Counters) *migration.Driver {
	return migration.NewDriver(m.Devices(), migration.NewHostMemory(m, counters), nil)
}

// A rig is a driver with one managed buffer, for one rule at a time.
type rig struct {
	t        *testing.T
	driver   *migration.Driver
	counters result.Counters
	region   *migration.Region
	all      spans.Span
	now      time.Duration
	pause    time.Duration // Between operations; by default too long for thrashing.
}

func newRig(t *testing.T, spec string, bytes int64) *rig {
	m := preset(t, spec)
	r := &rig{t: t, pause: 10 * time.Millisecond}
	r.driver = newDriver(&m, &r.counters)
	r.allocate(0, bytes)
	return r
}

// allocate gives the rig a new buffer to work on.
func (r *rig) allocate(id int, bytes int64) *op.Allocation {
	a := &op.Allocation{ID: id, Memory: traces.Managed, Bytes: bytes}
	region, _, err := r.driver.Allocate(a, 0, new(result.Buffer), false)
	if err != nil {
		r.t.Fatal(err)
	}
	r.region = region
	r.all = spans.Of(0, bytes)
	return a
}

func (r *rig) finish(cost migration.Cost, err error) {
	if err != nil {
		r.t.Fatal(err)
	}
	r.now += cost.Parts.Total() + r.pause
}

// touch returns the share of the access that was remote.
func (r *rig) touch(by dma.Processor, threads int64, a traces.Access, span spans.Span) float64 {
	access := op.NewAccess(&a, span)
	touches := []migration.Touch{{Access: &access, Region: r.region}}
	task := migration.Task{By: by, Threads: threads, Start: r.now, Touches: touches}
	r.finish(r.driver.Run(&task))
	var share float64
	for _, remote := range task.Remote {
		share += remote.Share
	}
	return share
}

func (r *rig) host(mode traces.Mode, span spans.Span) {
	r.touch(cpu, 1, traces.Access{Mode: mode}, span)
}

func (r *rig) kernel(mode traces.Mode, span spans.Span) float64 {
	return r.touch(gpu, 1, traces.Access{Mode: mode}, span)
}

func (r *rig) advise(advice traces.Advice) { r.adviseFor(gpu, advice) }

func (r *rig) adviseFor(device dma.Processor, advice traces.Advice) {
	r.finish(r.driver.Advise(r.now, r.region, r.all, advice, device.Index(), false), nil)
}

func (r *rig) prefetch(to dma.Processor) {
	r.finish(r.driver.Prefetch(r.now, r.region, r.all, to))
}

func (r *rig) want(what string, got, want int64) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s: got %d, want %d", what, got, want)
	}
}

// took returns how long some operations last, without the pauses between them.
func (r *rig) took(operations func()) time.Duration {
	start := r.now
	pause := r.pause
	r.pause = 0
	operations()
	r.pause = pause
	return r.now - start
}
