package migration

import "weak"

// SparseFaultsServed returns how many faults the fast path for random access has served.
func (d *Driver) SparseFaultsServed() int64 { return d.sparse.served }

// WatchBlock returns a function that reports whether one of a region's blocks is still in the simulator's memory.
func (r *Region) WatchBlock(index int) func() bool {
	b := weak.Make(r.blocks[index])
	return func() bool { return b.Value() != nil }
}

// RoomForBlocks returns for how many blocks a region holds memory.
func (r *Region) RoomForBlocks() int { return cap(r.blocks) }
