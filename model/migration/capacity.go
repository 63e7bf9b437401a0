package migration

import (
	"time"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/model/result"
)

// ReserveDevice takes device memory for a buffer's plain allocation, as by cudaMalloc, and evicts
// managed memory to make room. Negative bytes give it back.
func (d *Driver) ReserveDevice(now time.Duration, device int, buffer string, bytes int64) (Cost, error) {
	g := d.gpus[device]
	d.begin(now, g, result.Allocation)
	if g.machine.APU {
		if err := d.host.reserveForAPU(buffer, bytes); err != nil {
			return Cost{}, err
		}
	}
	if err := g.checkFree(buffer, bytes); err != nil {
		return Cost{}, err
	}
	g.reservedBytes += bytes
	d.takeDeviceMemory(g, bytes)
	return d.cost, d.host.checkPeak(buffer)
}

// UncommittedBytes returns how much of a device's memory is not set aside for managed memory that moves whole.
func (d *Driver) UncommittedBytes(device int) int64 {
	g := d.gpus[device]
	return g.machine.Device.Memory - g.committedBytes
}

// DeviceBytes returns how much of a device's memory is taken, in whole chunks.
func (d *Driver) DeviceBytes(device int) int64 { return d.gpus[device].takenBytes() }

func (g *gpu) takenBytes() int64 { return min(g.bytes, g.machine.Device.Memory) }

// checkFree fails if some bytes do not fit the device even with all that can be evicted gone.
func (g *gpu) checkFree(buffer string, bytes int64) error {
	capacity := g.machine.Device.Memory
	free := capacity - g.reservedBytes - g.committedBytes
	if bytes <= free {
		return nil
	}
	remedy := "use managed memory, or work in pieces"
	if g.managedRules.movesWhole {
		remedy = "managed memory cannot exceed the device here, so work in pieces, " +
			"or keep the data in pinned host memory"
	} else if !g.managedRules.deviceFaults {
		remedy = "work in pieces, or keep the data in host memory"
	}
	return op.Fail(result.OutOfMemory, "buffer %q needs %s of device memory, and %s of %s are free; %s",
		buffer, units.Bytes(bytes), units.Bytes(free), units.Bytes(capacity), remedy)
}

// hasRoom reports whether plain allocations leave managed memory a block to use.
func (g *gpu) hasRoom() bool { return g.reservedBytes+op.Block <= g.machine.Device.Memory }

// checkRoom fails if a region that is about to move to the device finds no block there. An APU moves
// nothing, and a region that moves whole has had its memory since it was allocated.
func (g *gpu) checkRoom(r *Region) error {
	if g.hasRoom() || g.machine.APU || g.rulesFor(r).movesWhole {
		return nil
	}
	return op.Fail(result.OutOfMemory,
		"device allocations fill the device, so managed buffer %q cannot move there; "+
			"free some, or make them managed too", r.Account.Name)
}

// addHostBytes counts bytes of a region that come to the host or, if negative, leave it.
func (d *Driver) addHostBytes(r *Region, bytes int64) {
	if !r.hostReserved {
		d.host.add(bytes)
	}
}

// allocChunk gives a block device memory if it has none, and returns how long that takes. The block
// gets memory for all its pages, however few are used (block_gpu_chunk_size).
//
// It also puts the block last in the order of eviction (block_mark_memory_used). Only migrations get
// here. The driver does not see hits, so data that is hot and resident is the first to be evicted.
func (d *Driver) allocChunk(g *gpu, b *block) time.Duration {
	var cost time.Duration
	c := b.chunkOn(g.id)
	if c.bigPages > 0 {
		c.leaveList() // It must not be its own victim.
	}
	if size := d.chunkSize(b); size > c.bytes() {
		d.takeDeviceMemory(g, size-c.bytes())
		c.bigPages = uint8(size / bigPage)
		c.block = b
		cost = g.prices.chunk
		if !b.owner.hadChunkOn.has(g.id) {
			cost += g.prices.firstChunk
		}
		if !g.hasHadChunk {
			g.hasHadChunk = true
			cost += g.prices.firstUse
		}
	}
	b.owner.hadChunkOn.add(g.id)
	c.isUnused = false
	g.used.push(c)
	return cost
}

// chunkSize returns the device memory that a block needs.
func (d *Driver) chunkSize(b *block) int64 {
	if b.allocated == &d.wholeBlock {
		return op.Block
	}
	return op.RoundUp(b.allocated.count()<<d.pageShift, bigPage)
}

// markChunkUnused is for a block whose last page has left the device. It keeps its chunk, but that is
// now the first to be taken (block_clear_resident_processor).
func (g *gpu) markChunkUnused(b *block) {
	if c := b.chunkOn(g.id); c.isUsed() {
		c.leaveList()
		c.isUnused = true
		g.unused.push(c)
	}
}

func (g *gpu) freeChunk(b *block) {
	if c := b.chunkOn(g.id); c.bigPages > 0 {
		c.leaveList()
		g.bytes -= c.bytes()
		c.bigPages = 0
	}
}

// fitsWithoutEviction reports whether a block can be on a device without any page leaving it.
func (d *Driver) fitsWithoutEviction(g *gpu, b *block) bool {
	unused := g.unused.first()
	hasUnusedChunk := unused != nil && unused.chunkOn(g.id).bytes() == op.Block
	return hasUnusedChunk || g.bytes+d.chunkSize(b)-b.chunkOn(g.id).bytes() <= g.machine.Device.Memory
}
