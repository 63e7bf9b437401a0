package lower

// This file is the stream-ordered allocator behind cudaMallocAsync and hipMallocAsync. Its rules are those that
// CUDA's runtime API gives for the attributes of a pool (cudaMemPoolSetAttribute).

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/op"
)

// A streamPool is one device's default pool.
type streamPool struct {
	releaseThreshold int64
	bytes            int64       `state:"derived"` // In use or kept.
	kept             []keptBlock // By size.
}

// A keptBlock is an allocation that the program has freed.
type keptBlock struct {
	allocation *op.Allocation
	// busyOn is the stream whose earlier work may still use it. Once the host has waited for that, it is zero.
	busyOn op.Stream
}

// search returns the index of the smallest kept block that holds some bytes.
func (p *streamPool) search(bytes int64) int {
	i, _ := slices.BinarySearchFunc(p.kept, bytes, func(b keptBlock, bytes int64) int {
		return cmp.Compare(b.allocation.Bytes, bytes)
	})
	return i
}

// allocateOnStream serves a request from the pool if it can. A stream may at once reuse what it has freed
// itself, but what another has freed only when that is done with it.
func (m *allocator) allocateOnStream(request op.Allocation, stream op.Stream, threshold int64) (*op.Allocation, error) {
	p := &m.streamPools[request.Device]
	p.releaseThreshold = threshold
	for i := p.search(request.Bytes); i < len(p.kept) && bestFit.serves(p.kept[i].allocation, &request); i++ {
		block := p.kept[i]
		if !block.busyOn.Async || block.busyOn == stream {
			p.kept = slices.Delete(p.kept, i, i+1)
			m.handOver(block.allocation, &request)
			return block.allocation, nil
		}
	}
	request.Address = nil // The pool chooses.
	a, _, err := m.allocate(&request, notPooled)
	p.bytes += request.Bytes
	return a, err
}

// freeOnStream puts an allocation back in its pool, with no wait.
func (m *allocator) freeOnStream(a *op.Allocation, stream op.Stream) {
	p := &m.streamPools[a.Device]
	p.kept = slices.Insert(p.kept, p.search(a.Bytes), keptBlock{allocation: a, busyOn: stream})
}

// noteWait is told that the host has waited for one stream or, under a synchronous one, for all.
func (m *allocator) noteWait(stream op.Stream) {
	for device := range m.streamPools {
		kept := m.streamPools[device].kept
		for i := range kept {
			if !stream.Async || kept[i].busyOn == stream {
				kept[i].busyOn = op.Stream{}
			}
		}
	}
}

// trimStreamPools gives idle blocks back to the driver, the largest first, while a pool is over its threshold.
func (m *allocator) trimStreamPools() {
	for device := range m.streamPools {
		p := &m.streamPools[device]
		for i := len(p.kept) - 1; i >= 0 && p.bytes > p.releaseThreshold; i-- {
			if !p.kept[i].busyOn.Async {
				m.giveBackKept(p, i)
			}
		}
	}
}

// drainStreamPools gives all kept blocks back to the driver, and waits for those that are busy.
func (m *allocator) drainStreamPools() {
	for device := range m.streamPools {
		p := &m.streamPools[device]
		for i := len(p.kept) - 1; i >= 0; i-- {
			if stream := p.kept[i].busyOn; stream.Async {
				m.executor.Synchronize(stream)
			}
			m.giveBackKept(p, i)
		}
	}
}

func (m *allocator) giveBackKept(p *streamPool, i int) {
	a := p.kept[i].allocation
	p.kept = slices.Delete(p.kept, i, i+1)
	p.bytes -= a.Bytes
	m.giveBack(a)
}

func (p *streamPool) digest(d *digest.Digest) {
	d.Int(p.releaseThreshold, int64(len(p.kept)))
	for _, block := range p.kept {
		digestAllocation(d, block.allocation)
		d.Int(int64(block.busyOn.Device), block.busyOn.ID)
		d.Bool(block.busyOn.Async, block.busyOn.Joined)
	}
}
