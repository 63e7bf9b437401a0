package lower

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// An allocator stands between the holders and the executor's allocators. As
// a pool it keeps what is freed for the next request, with its pages in place.
type allocator struct {
	executor    op.Executor  `state:"constant"`
	pool        []pooled     // By kind of memory, then size.
	streamPools []streamPool // By device.
	freeIDs     []int
	nextID      int `state:"derived"`

	deviceBytes []int64 `state:"derived"` // In each device's plain allocations.
}

// A pooling says whether a freed allocation is kept, and for which requests.
type pooling int

const (
	notPooled pooling = iota
	// bestFit serves any request that the allocation holds, unless that would waste more than it serves.
	bestFit
	// sameSize serves only a request of the allocation's own size, as LLVM's memory manager does.
	sameSize
)

// serves reports whether a kept allocation may be handed to a request of its kind that is no larger.
func (p pooling) serves(kept, request *op.Allocation) bool {
	if p == sameSize {
		return kept.Bytes == request.Bytes
	}
	return kept.Bytes <= 2*request.Bytes
}

func newAllocator(devices int) allocator {
	return allocator{streamPools: make([]streamPool, devices), deviceBytes: make([]int64, devices)}
}

// pooled is an allocation in the pool, with what its last user knew of its pages.
type pooled struct {
	allocation *op.Allocation
	known      residency
}

func compareKinds(a, b *op.Allocation) int {
	return cmp.Or(cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.Device, b.Device))
}

// search returns the index of the smallest allocation in the pool that is of a request's kind and large enough.
func (m *allocator) search(request *op.Allocation) int {
	i, _ := slices.BinarySearchFunc(m.pool, request, func(p pooled, request *op.Allocation) int {
		return cmp.Or(compareKinds(p.allocation, request), cmp.Compare(p.allocation.Bytes, request.Bytes))
	})
	return i
}

// allocate serves a request from the pool if it may and can. Otherwise the request itself becomes the allocation.
func (m *allocator) allocate(a *op.Allocation, how pooling) (*op.Allocation, residency, error) {
	if how != notPooled && a.Location == nil {
		a.Address = nil // The pool chooses.
		if reused, ok := m.reuse(a, how); ok {
			return reused.allocation, reused.known, nil
		}
	}
	a.ID = m.newID()
	err := m.executor.Allocate(a)
	if err != nil && m.holdsAny() {
		// A pool gives back what it holds before it fails.
		m.drain()
		err = m.executor.Allocate(a)
	}
	if a.Memory == traces.Device {
		m.deviceBytes[a.Device] += a.Bytes
	}
	return a, residency{}, err
}

// reuse takes the best fit from the pool.
func (m *allocator) reuse(request *op.Allocation, how pooling) (pooled, bool) {
	i := m.search(request)
	if i == len(m.pool) {
		return pooled{}, false
	}
	best := m.pool[i]
	if compareKinds(best.allocation, request) != 0 || !how.serves(best.allocation, request) {
		return pooled{}, false
	}
	m.pool = slices.Delete(m.pool, i, i+1)
	m.handOver(best.allocation, request)
	return best, true
}

// handOver gives a kept allocation to the buffer of a request.
func (m *allocator) handOver(kept, request *op.Allocation) {
	kept.Buffer = request.Buffer
	kept.Site = request.Site
	m.executor.Reuse(kept)
}

func (m *allocator) newID() int {
	last := len(m.freeIDs) - 1
	if last < 0 {
		m.nextID++
		return m.nextID - 1
	}
	id := m.freeIDs[last]
	m.freeIDs = m.freeIDs[:last]
	return id
}

// free ends an allocation's use, and keeps it in the pool if it may.
func (m *allocator) free(a *op.Allocation, known residency, how pooling) {
	if how != notPooled && !dataflow.IsFixed(a.Memory) && a.Location == nil {
		m.pool = slices.Insert(m.pool, m.search(a), pooled{allocation: a, known: known})
		return
	}
	m.giveBack(a)
}

func (m *allocator) holdsAny() bool {
	return len(m.pool) > 0 || slices.ContainsFunc(m.streamPools, func(p streamPool) bool { return len(p.kept) > 0 })
}

// drain frees all that the pools hold.
func (m *allocator) drain() {
	for _, p := range m.pool {
		m.giveBack(p.allocation)
	}
	m.pool = nil
	m.drainStreamPools()
}

func (m *allocator) giveBack(a *op.Allocation) {
	m.executor.Free(a)
	m.freeIDs = append(m.freeIDs, a.ID)
	if a.Memory == traces.Device {
		m.deviceBytes[a.Device] -= a.Bytes
	}
}

func (m *allocator) digest(d *digest.Digest) {
	d.Int(int64(len(m.pool)))
	for _, p := range m.pool {
		digestAllocation(d, p.allocation)
		p.known.digest(d)
	}
	for i := range m.streamPools {
		m.streamPools[i].digest(d)
	}
	for _, id := range m.freeIDs {
		d.Int(int64(id))
	}
}

func digestAllocation(d *digest.Digest, a *op.Allocation) {
	d.Bool(a != nil)
	if a != nil {
		d.Int(int64(a.ID))
	}
}
