package migration

import (
	"context"
	"math/bits"
	"time"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/dma"
	"github.com/usmsim/usmsim/model/internal/effort"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
)

// bigPage is the GPU's large page (UVM_BIG_PAGE_SIZE), to which the prefetcher rounds each fault.
const bigPage = 64 * units.KiB

// A Driver holds the state of all memory that can migrate among a machine's host and devices, and the
// account of each device's memory. It is not safe for concurrent use.
type Driver struct {
	counters *result.Counters `state:"total"`
	meter    *effort.Meter    `state:"total"`

	pageSize   int64 `state:"constant"`
	pageShift  uint  `state:"constant"` // log2 of the bytes in a page
	blockShift uint  `state:"constant"` // log2 of the pages in a block
	bigShift   uint  `state:"constant"` // log2 of the pages in a big page
	wholeBlock mask  `state:"constant"`

	// The pages of a block whose faults reach a batch that cannot hold them all. The first mask applies
	// where several warps fault on each page, and the second where each page has a warp of its own.
	multiWarpFaultMask  mask `state:"constant"`
	singleWarpFaultMask mask `state:"constant"`

	// How long the time of a move can matter, on any device.
	maxLapse       time.Duration `state:"constant"`
	maxRetryFilter time.Duration `state:"constant"`

	space       addressSpace
	host        *HostMemory
	gpus        []*gpu
	hostSources []processor `state:"constant"` // All devices.

	pinnedBlocks []*block `state:"derived"`  // Blocks with pages that are pinned for thrashing.
	thrashed     bool     `state:"total"`    // Some page has been throttled or pinned.
	tooLarge     bool     `state:"constant"` // The trace is going to pass maxPagedBytes.

	// The operation in progress. The rules and prices of its gpu apply: that is the device for which it
	// works or, if it works for the host, the home of the region in hand.
	gpu         *gpu          `state:"scratch"`
	now         time.Duration `state:"scratch"` // When all its work so far is complete.
	thread      time.Duration `state:"scratch"` // When the driver's thread is next free.
	hostThreads int64         `state:"scratch"` // Those that serve CPU faults side by side.
	load        handlerLoad   `state:"scratch"`
	cost        Cost          `state:"scratch"`
	part        result.Part   `state:"scratch"` // What its time counts as.
	copies      []pageCopy    `state:"scratch"` // Room for those of one movement.
	batch       batch         `state:"scratch"`
	walks       []walk        `state:"scratch"`
	remote      []int64       `state:"scratch"` // Room for each walk's count of remote positions.
	clock       taskClock     `state:"scratch"`
	dense       denseMemo     `state:"scratch"`
	sparse      sparsePath    `state:"scratch"`
	offsets     [64]int64     `state:"scratch"` // Of the random touches being looked up.
}

// Cost is what one operation took.
type Cost struct {
	Parts result.Breakdown
	// Traffic says how long it kept each link busy. The driver's next operation overwrites it.
	Traffic dma.Traffic
	// Handler is how much of a kernel's stalls its device's fault handler can give to no other kernel.
	Handler time.Duration
	// Slack is how much longer a kernel may take, if the access counters migrate its blocks while it runs.
	Slack time.Duration
}

// Add adds the cost of another operation.
func (c *Cost) Add(other *Cost) {
	c.Parts.Add(&other.Parts)
	for _, leg := range other.Traffic {
		c.Traffic.Add(leg.Route, leg.Busy)
	}
	c.Handler += other.Handler
	c.Slack += other.Slack
}

// Reset makes the cost zero, and keeps the room that its traffic has.
func (c *Cost) Reset() { *c = Cost{Traffic: c.Traffic[:0]} }

// NewDriver returns a driver with nothing allocated, for some devices as machine.Machine.Devices lists
// them. It counts faults and transfers in the counters that were given to NewHostMemory.
//
// The meter lets package model bound and interrupt a whole replay. Other callers pass nil, and get a
// driver that cannot be interrupted, and that fails once it has done a few minutes' work in all.
func NewDriver(devices []machine.Machine, host *HostMemory, meter *effort.Meter) *Driver {
	if meter == nil {
		meter = effort.NewMeter(context.Background())
	}
	pageSize := devices[0].Host.PageSize
	blockPages := int(op.Block / pageSize)
	d := &Driver{
		counters:            host.counters,
		meter:               meter,
		pageSize:            pageSize,
		pageShift:           uint(bits.TrailingZeros64(uint64(pageSize))),
		blockShift:          uint(bits.TrailingZeros(uint(blockPages))),
		bigShift:            uint(bits.TrailingZeros64(uint64(bigPage / pageSize))),
		wholeBlock:          pageRange(0, blockPages),
		multiWarpFaultMask:  faultMask(pageSize, multiWarpFaultSpacing),
		singleWarpFaultMask: faultMask(pageSize, int(bigPage/pageSize)),
		space:               addressSpace{endBlocks: map[int64]*block{}},
		host:                host,
	}
	for i := range devices {
		d.gpus = append(d.gpus, newGPU(devices, dma.Device(i)))
		d.hostSources = append(d.hostSources, dma.Device(i))
		d.maxLapse = max(d.maxLapse, devices[i].Driver.ThrashingLapse)
		d.maxRetryFilter = max(d.maxRetryFilter, devices[i].Driver.RetryFilter)
	}
	return d
}

// begin starts an operation under the rules and prices of a device. Its time counts as part.
func (d *Driver) begin(now time.Duration, g *gpu, part result.Part) {
	d.gpu = g
	d.now = now
	d.thread = now
	d.hostThreads = 1
	d.load = handlerLoad{}
	d.part = part
	d.cost.Reset()
	for _, each := range d.gpus {
		each.engines = engines{}
	}
	if len(d.pinnedBlocks) > 0 {
		d.expirePins()
	}
}
