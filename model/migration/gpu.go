package migration

import (
	"slices"

	"github.com/usmsim/usmsim/model/machine"
)

// A gpu is what the driver keeps for one device: its rules and costs, and the account of its memory.
type gpu struct {
	id           processor        `state:"constant"`
	machine      *machine.Machine `state:"constant"` // The machine as this device sees it.
	prices       prices           `state:"constant"`
	managedRules pagingRules      `state:"constant"`
	systemRules  pagingRules      `state:"constant"`

	// peerPagePicos has the time of a page over the peer link to each processor, or 0 if there is none.
	peerPagePicos []int64 `state:"constant"`
	// sources are all other processors, in the order in which it takes pages from them.
	sources []processor `state:"constant"`

	// Every block that has a chunk of its memory is on one of these lists.
	used   evictionList // Blocks with pages on the device, least recently migrated first.
	unused evictionList // Blocks whose pages have all left.

	bytes          int64 // Chunks and device allocations.
	reservedBytes  int64 // Device allocations alone.
	committedBytes int64 // Managed memory that must fit the device as a whole.
	hasHadChunk    bool  // The one-time cost of the first chunk is paid.

	currentSlab *slab // The one that its small allocations are filling.

	compactTree *compactTree `state:"constant"` // For managed memory. It is nil until the fast path needs it.

	engines engines `state:"scratch"` // Within one operation.
}

// newGPU returns the state of one of some devices, with nothing allocated.
func newGPU(devices []machine.Machine, id processor) *gpu {
	m := &devices[id.Index()]
	g := &gpu{
		id:            id,
		machine:       m,
		prices:        newPrices(m),
		managedRules:  managedRules(m),
		systemRules:   systemRules(m),
		peerPagePicos: make([]int64, 1+len(devices)),
	}
	g.used.init()
	g.unused.init()
	var peers, others []processor
	for other := firstDevice; other.Index() < len(devices); other++ {
		bandwidth := m.PeerBandwidth(&devices[other.Index()])
		switch {
		case other == id:
		case bandwidth > 0:
			g.peerPagePicos[other] = max(picosPerPage(m, bandwidth), 1)
			peers = append(peers, other)
		default:
			others = append(others, other)
		}
	}
	// The closest copy of a page is taken: a peer's before the host's (uvm_processor_mask_find_closest_id).
	// One on any other device must be staged through the host (block_copy_resident_pages).
	g.sources = slices.Concat(peers, []processor{host}, others)
	return g
}

// rulesFor returns how this device's driver treats a region.
func (g *gpu) rulesFor(r *Region) *pagingRules {
	if r.isSystem {
		return &g.systemRules
	}
	return &g.managedRules
}

// isPeerOf reports whether a peer link joins this device to another processor.
func (g *gpu) isPeerOf(other processor) bool { return g.peerPagePicos[other] > 0 }

func (d *Driver) gpuOf(device processor) *gpu { return d.gpus[device.Index()] }

// processors returns how many the machine has, to range over.
func (d *Driver) processors() processor { return processor(1 + len(d.gpus)) }

// sourcesOf returns all processors but one, in the order in which that one takes pages from them.
func (d *Driver) sourcesOf(p processor) []processor {
	if p == host {
		return d.hostSources
	}
	return d.gpuOf(p).sources
}

// rulesOf returns the rules under which a processor uses a region. The host has those of the region's home.
func (d *Driver) rulesOf(r *Region, p processor) *pagingRules {
	if p == host {
		return r.rules
	}
	return d.gpuOf(p).rulesFor(r)
}
