package migration_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

func TestDriverEqualsThePageByPageReference(t *testing.T) {
	for _, s := range styles {
		for seed := range s.seeds {
			runTrial(t, s, seed, 1)
		}
	}
}

func TestDriverEqualsThePageByPageReferenceOnSeveralDevices(t *testing.T) {
	for _, s := range styles {
		for seed := range s.seeds * 2 / 3 {
			runTrial(t, s, seed, 2+int(seed%(maxDevices-1)))
		}
	}
}

func runTrial(t *testing.T, s style, seed uint64, devices int) {
	t.Run(fmt.Sprint(s.name, "-", seed), func(t *testing.T) {
		t.Parallel()
		tr := newTrial(t, s, seed, devices)
		for range s.events {
			tr.operate()
		}
	})
}

func TestGatherPastCapacityTakesTheFastPathAndEqualsTheReference(t *testing.T) {
	for _, setting := range []string{
		"host.page_size=4KiB", "host.page_size=64KiB", "link.copy_engines=1", "driver.prefetch_threshold=10",
	} {
		t.Run(setting, func(t *testing.T) { checkGatherPastCapacity(t, preset(t, "t4:device.memory=64MiB:"+setting)) })
	}
}

func checkGatherPastCapacity(t *testing.T, m machine.Machine) {
	const lookups = 2000
	tr := newTrialOn(t, m, newRand(0))
	index := tr.allocate(bigPage, op.Block)
	table := tr.allocate(256*mib, op.Block)
	output := tr.allocate(bigPage, op.Block)
	tr.prefetch(index, index.whole(), cpu)
	tr.prefetch(table, table.whole(), cpu)

	// So few threads leave most faults alone in their blocks, as thousands do in a table of many GiB.
	tr.run(gpu, 32, 0, gather(index, table, output, lookups, traces.DefaultElement, 1))
	if tr.counters.EvictedBytes == 0 {
		t.Error("nothing was evicted")
	}
	if served := tr.driver.SparseFaultsServed(); served < lookups/2 {
		t.Errorf("the fast path served %d faults of %d lookups, want most of them", served, lookups)
	}
}

// A policy may keep a buffer alive after the program has given its addresses to another.
func TestTwoBuffersAtOneAddressKeepTheirOwnFaults(t *testing.T) {
	m := preset(t, "t4")
	var counters result.Counters
	driver := newDriver(&m, &counters)
	middleBlock := op.NewAccess(&traces.Access{Mode: traces.Read}, spans.Of(op.Block, op.Block))
	task := migration.Task{By: gpu, Threads: 1 << 20}
	for id := range 2 {
		allocation := &op.Allocation{ID: id, Memory: traces.Managed, Bytes: 3 * op.Block, Address: new(int64(1 << 30))}
		region, _, err := driver.Allocate(allocation, 0, new(result.Buffer), false)
		if err != nil {
			t.Fatal(err)
		}
		driver.Populate(region, middleBlock.Span)
		task.Touches = append(task.Touches, migration.Touch{Access: &middleBlock, Region: region})
	}
	// The first buffer's faults lie on both sides of the second's.
	task.Touches = append(task.Touches, task.Touches[0])
	if _, err := driver.Run(&task); err != nil {
		t.Fatal(err)
	}
	for _, touch := range task.Touches {
		if moved := touch.Region.Account.H2DBytes; moved != op.Block {
			t.Errorf("%d bytes of a buffer moved, want one block", moved)
		}
	}
}

// The random trials thrash only in small buffers, whose blocks the fast path does not take.
func TestSparseFaultsThatThrashEqualTheReference(t *testing.T) {
	tr := newTrialOn(t, preset(t, "t4"), newRand(0))
	b := tr.allocate(3*op.Block, op.Block)
	inMiddleBlock := op.NewAccess(&traces.Access{Mode: traces.Write}, spans.Of(op.Block, 8))
	for range 30 {
		// With the GPU first, it is one of its faults that first finds the page moving back.
		tr.run(gpu, 1, 0, []use{{buffer: b, access: inMiddleBlock}})
		tr.run(cpu, 1, 0, []use{{buffer: b, access: inMiddleBlock}})
	}
	if !tr.driver.Thrashed() {
		t.Error("the page did not thrash")
	}
	if tr.driver.SparseFaultsServed() == 0 {
		t.Error("the fast path served no fault")
	}
}

// A trial gives the same operations to the driver and to the reference, and compares them after each.
type trial struct {
	t     *testing.T
	rand  *rand.Rand
	style style

	machine   machine.Machine
	driver    *migration.Driver
	counters  result.Counters // The driver's.
	reference *reference

	buffers     []*buffer
	nextAddress int64
	operations  int
	now         time.Duration
}

type buffer struct {
	address int64
	bytes   int64
	region  *migration.Region

	// Some of it may have this advice.
	preferred  flags
	readMostly bool
}

func (b *buffer) prefersOtherThan(by processor) bool {
	others := b.preferred
	others[by] = false
	return others != flags{}
}

func (b *buffer) whole() spans.Span { return spans.Of(0, b.bytes) }

// A use is an access of a task, with the buffer that it goes to.
type use struct {
	buffer *buffer
	access op.Access
}

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// newTrialOn returns a trial with nothing allocated.
func newTrialOn(t *testing.T, m machine.Machine, r *rand.Rand) *trial {
	// The reference knows no allocations, and pays the plain prices.
	m.Driver.FirstChunk = 0
	m.Driver.FirstUse = 0
	m.Driver.CostFactor = 1
	m.Driver.FaultThreads = 1
	for i := range m.Others {
		m.Others[i].Driver = m.Driver
	}

	tr := &trial{t: t, rand: r, machine: m, nextAddress: 1 << 30}
	tr.driver = newDriver(&tr.machine, &tr.counters)
	tr.reference = newReference(&tr.machine)
	return tr
}

// allocate adds a managed buffer. The next one starts at a multiple of alignment.
func (tr *trial) allocate(bytes, alignment int64) *buffer {
	b := &buffer{address: tr.nextAddress, bytes: bytes}
	allocation := &op.Allocation{ID: len(tr.buffers), Memory: traces.Managed, Bytes: bytes, Address: &b.address}
	region, _, err := tr.driver.Allocate(allocation, 0, new(result.Buffer), false)
	if err != nil {
		tr.t.Fatal(err)
	}
	b.region = region
	tr.reference.allocate(b.address, bytes)
	tr.buffers = append(tr.buffers, b)
	tr.nextAddress = op.RoundUp(b.address+bytes, alignment)
	return b
}

// compare ends an operation that both have made, given what the driver returned.
func (tr *trial) compare(what string, cost migration.Cost, err error) {
	if err != nil {
		tr.t.Fatal(err)
	}
	if cost.Parts != tr.reference.parts || tr.counters != tr.reference.counters {
		tr.t.Fatalf("operation %d, %s:\n   driver %v %+v\nreference %v %+v",
			tr.operations, what, cost.Parts, tr.counters, tr.reference.parts, tr.reference.counters)
	}
	busy := map[dma.Route]time.Duration{}
	for _, leg := range cost.Traffic {
		busy[leg.Route] = leg.Busy
	}
	if !maps.Equal(busy, tr.reference.busy) {
		tr.t.Fatalf("operation %d, %s: the links are busy for %v, and in the reference for %v",
			tr.operations, what, busy, tr.reference.busy)
	}
	tr.operations++
	tr.now += cost.Parts.Total() + tr.drawPause()
}

func (tr *trial) prefetch(b *buffer, part spans.Span, to processor) {
	tr.reference.prefetch(tr.now, b.address+part.Start, part.Len(), to)
	cost, err := tr.driver.Prefetch(tr.now, b.region, part, to)
	tr.compare(fmt.Sprint("prefetch ", part, " to ", to), cost, err)
}

// toggleReservation takes one block for a plain device allocation, or gives it back.
func (tr *trial) toggleReservation(on processor) {
	bytes := op.Block
	if tr.reference.devices[on].reservedBytes > 0 {
		bytes = -op.Block
	}
	tr.reference.reserve(tr.now, on, bytes)
	cost, err := tr.driver.ReserveDevice(tr.now, on.Index(), "plain", bytes)
	tr.compare("reserve", cost, err)
}

func (tr *trial) advise(b *buffer, part spans.Span, advice traces.Advice, device processor, unset bool) {
	isPartial := part.Len() != b.bytes
	switch advice {
	case traces.ReadMostly:
		b.readMostly = !unset || b.readMostly && isPartial
	case traces.PreferredHost, traces.PreferredDevice:
		if !isPartial {
			b.preferred = flags{}
		}
		if !unset {
			b.preferred[namedBy(advice, device)] = true
		}
	}
	tr.reference.advise(tr.now, b.address+part.Start, part.Len(), advice, device, unset)
	cost := tr.driver.Advise(tr.now, b.region, part, advice, device.Index(), unset)
	tr.compare(fmt.Sprint("advise ", part, advice, device, unset), cost, nil)
}

// run makes a task's accesses on one processor. It also compares how much of each was remote, and where.
func (tr *trial) run(by processor, threads int64, ownTime time.Duration, uses []use) {
	task := migration.Task{By: by, Threads: threads, Start: tr.now, Resident: ownTime}
	residentThreads := threads
	if by != cpu {
		residentThreads = min(threads, tr.machine.Device.Threads)
	}
	what := fmt.Sprintf("%d threads on processor %d", threads, by)
	var walks []*refWalk
	for i := range uses {
		u := &uses[i]
		task.Touches = append(task.Touches, migration.Touch{Access: &u.access, Region: u.buffer.region, Index: i})
		walks = append(walks, tr.reference.newWalk(u, by, threads, residentThreads))
		what += fmt.Sprintf("\n  at %d: %+v", u.buffer.address, u.access)
	}

	tr.reference.run(&task, walks)
	cost, err := tr.driver.Run(&task)
	var want []migration.Remote
	for i, w := range walks {
		for holder, positions := range w.remote {
			if positions > 0 {
				share := float64(positions) / float64(w.total)
				want = append(want, migration.Remote{Index: i, Holder: processor(holder), Share: share})
			}
		}
	}
	if !slices.Equal(task.Remote, want) {
		tr.t.Errorf("the remote accesses are %v, and in the reference %v: %s", task.Remote, want, what)
	}
	tr.compare(what, cost, err)
}

// gather returns the accesses of output[i] = table[index[i]], for rows of some bytes.
func gather(index, table, output *buffer, lookups, row, seed int64) []use {
	readIndex := traces.Access{Mode: traces.Read}
	readRows := traces.Access{Mode: traces.Read, Pattern: traces.Random, Count: lookups, Element: row, Seed: seed}
	writeRows := traces.Access{Mode: traces.Write, Element: row}
	return []use{
		{buffer: index, access: op.NewAccess(&readIndex, spans.Of(0, lookups*traces.DefaultElement))},
		{buffer: table, access: op.NewAccess(&readRows, table.whole())},
		{buffer: output, access: op.NewAccess(&writeRows, spans.Of(0, lookups*row))},
	}
}
