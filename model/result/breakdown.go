package result

import (
	"encoding/json"
	"fmt"
	"time"
)

// A Part is one cause of time.
type Part int

// The parts of a breakdown. Those from Allocation on are the costs of memory.
const (
	Host Part = iota
	Kernel
	Launch
	Allocation
	Copy
	Fault
	Eviction
	Remote

	partCount
)

// String returns the part's key in the result format.
func (p Part) String() string {
	return [partCount]string{"host", "kernel", "launch", "allocation", "copy", "fault", "eviction", "remote"}[p]
}

// A Breakdown splits a time by cause. It is indexed by Part.
//
// Total and Add spell the parts out, since a replay calls them several times for each operation.
type Breakdown [partCount]time.Duration

// Total returns the sum of the parts.
func (b *Breakdown) Total() time.Duration {
	return b[Host] + b[Kernel] + b[Launch] + b[Allocation] + b[Copy] + b[Fault] + b[Eviction] + b[Remote]
}

// Add adds the parts of another time.
func (b *Breakdown) Add(other *Breakdown) {
	b[Host] += other[Host]
	b[Kernel] += other[Kernel]
	b[Launch] += other[Launch]
	b[Allocation] += other[Allocation]
	b[Copy] += other[Copy]
	b[Fault] += other[Fault]
	b[Eviction] += other[Eviction]
	b[Remote] += other[Remote]
}

// Largest returns the part that takes longest.
func (b *Breakdown) Largest() Part { return b.largestFrom(Host) }

// LargestMemoryPart returns the part that takes longest among those that a policy changes: allocating, moving and
// reaching data, as opposed to host code, kernels and launches.
func (b *Breakdown) LargestMemoryPart() Part { return b.largestFrom(Allocation) }

func (b *Breakdown) largestFrom(first Part) Part {
	largest := first
	for part := first; part < partCount; part++ {
		if b[part] > b[largest] {
			largest = part
		}
	}
	return largest
}

// MarshalJSON writes an object of seconds, keyed by the parts' names. A map would lose their order.
func (b Breakdown) MarshalJSON() ([]byte, error) {
	var object []byte
	for part := range partCount {
		object = fmt.Appendf(object, ",%q:%v", part, Seconds(b[part]))
	}
	object[0] = '{' // It takes the place of the first comma.
	return append(object, '}'), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (b *Breakdown) UnmarshalJSON(text []byte) error {
	var object map[string]Seconds
	err := json.Unmarshal(text, &object)
	for part := range partCount {
		b[part] = time.Duration(object[part.String()])
	}
	return err
}
