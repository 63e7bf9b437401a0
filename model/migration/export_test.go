package migration

// SparseFaultsServed returns how many faults the fast path for random access has served.
func (d *Driver) SparseFaultsServed() int64 { return d.sparse.served }
