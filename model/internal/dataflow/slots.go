package dataflow

import (
	"slices"

	"github.com/usmsim/usmsim/traces"
)

// A Slot is a small number that stands for the name of a live buffer. A pass looks each name up once, and all
// who follow that pass keep their buffers in Slots.
type Slot int32

// noSlot is that of a position which names no buffer.
const noSlot Slot = -1

// Slots holds a value for each live buffer. The zero value is empty.
type Slots[T any] []*T

// Get returns the value of a buffer, or nil if that is not alive.
func (s Slots[T]) Get(slot Slot) *T {
	if uint(slot) >= uint(len(s)) {
		return nil
	}
	return s[slot]
}

// Set gives a buffer its value. Nil says that it has been freed.
func (s *Slots[T]) Set(slot Slot, value *T) {
	for int(slot) >= len(*s) {
		*s = append(*s, nil)
	}
	(*s)[slot] = value
}

// A slotTable gives the names of a valid trace their slots.
type slotTable struct {
	byName map[string]Slot
	unused []Slot
	// freed has the names that the present top-level event has freed, and not allocated again. They keep their
	// slots until it ends, since a loop may come back to them.
	freed map[string]bool

	spare []Slot // Room for the lists of further steps.
}

// slotsOf returns the slot at each of an event's own positions.
func (t *slotTable) slotsOf(step *Step) []Slot {
	e := step.Event
	slots := t.newList(int(step.MapItem(len(e.Maps), false) - step.Position))
	set := func(position Position, name string) { slots[position-step.Position] = t.byName[name] }
	slots[0] = noSlot
	slots[1] = noSlot
	switch e.Op {
	case traces.OpAlloc:
		t.allocate(e.Buffer)
		set(step.Position, e.Buffer)
	case traces.OpFree:
		t.freed[e.Buffer] = true
		set(step.Position, e.Buffer)
	case traces.OpPin, traces.OpPrefetch, traces.OpAdvise:
		set(step.Position, e.Buffer)
	case traces.OpCopy:
		set(step.Source(), e.From)
		set(step.Target(), e.To)
	}
	for i := range e.Accesses {
		set(step.Access(i), e.Accesses[i].Buffer)
	}
	for i := range e.Maps {
		item := step.MapItem(i, false)
		set(item, e.Maps[i].Buffer)
		slots[step.MapItem(i, true)-step.Position] = slots[item-step.Position]
	}
	return slots
}

func (t *slotTable) newList(length int) []Slot {
	const slotsPerAllocation = 1024
	if len(t.spare) < length {
		t.spare = make([]Slot, max(length, slotsPerAllocation))
	}
	list := t.spare[:length]
	t.spare = t.spare[length:]
	return list
}

func (t *slotTable) allocate(name string) {
	if t.byName == nil {
		t.byName = map[string]Slot{}
		t.freed = map[string]bool{}
	}
	if t.freed[name] {
		delete(t.freed, name)
		return
	}
	slot := Slot(len(t.byName))
	if last := len(t.unused) - 1; last >= 0 {
		slot = t.unused[last]
		t.unused = t.unused[:last]
	}
	t.byName[name] = slot
}

// releaseFreed ends a top-level event.
func (t *slotTable) releaseFreed() {
	if len(t.freed) == 0 {
		return
	}
	// The slots are sorted so that the same trace always gets the same ones.
	first := len(t.unused)
	for name := range t.freed {
		t.unused = append(t.unused, t.byName[name])
		delete(t.byName, name)
	}
	slices.Sort(t.unused[first:])
	t.freed = map[string]bool{}
}
