// Package present implements OpenMP's present table: which sections of one host
// buffer have a copy on a device, and what a map clause does to them. It decides and
// does nothing else. Package lower allocates and copies as it says, and package
// dataflow follows the values.
//
// Where the specification leaves a case open, the rules are those of libgomp's
// target.c and of libomptarget's OpenMP/Mapping.cpp.
package present

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

// ErrNotPresent says that an item has the present modifier and is not mapped.
var ErrNotPresent = errors.New("the item is not mapped")

// An OverlapError says that an item lies partly in a mapped section.
type OverlapError struct {
	Mapped spans.Span
}

func (e *OverlapError) Error() string {
	return fmt.Sprintf("bytes %d to %d are mapped", e.Mapped.Start, e.Mapped.End)
}

// An Entry is a section that is mapped on a device. T is the caller's record of the device's copy.
type Entry[T any] struct {
	Device     int
	Span       spans.Span
	References int64
	Copy       T

	// countedBy is the last construct that changed References.
	countedBy int64 `state:"scratch"`
}

// A Table holds the entries of one buffer. The zero value is empty.
type Table[T any] struct {
	Entries []*Entry[T] // By device, and then by address.

	// spare is the entry that was removed last. A program that maps around each kernel soon needs another.
	spare *Entry[T] `state:"scratch"`
}

// A Construct is one directive, or the start or the end of a target region.
type Construct struct {
	// Serial differs from that of every earlier construct, and is above zero. A construct
	// counts each entry up or down once, however many of its items lie in it.
	Serial  int64
	Kind    traces.MapKind
	Device  int
	Runtime traces.Runtime
}

// Enters reports whether the construct may create entries.
func (c *Construct) Enters() bool { return c.Kind == traces.Begin || c.Kind == traces.Enter }

// An Action is what the runtime does for one item.
type Action[T any] struct {
	Entry *Entry[T] // Nil if the item has no effect.
	// Created means that the entry is new, and the caller must set its Copy. That may hold an earlier entry's.
	Created bool
	// Transfer is the part of the buffer that is copied, which may be empty.
	Transfer spans.Span
	ToDevice bool
}

// search returns the index of a device's first entry that ends after a span starts.
func (t *Table[T]) search(device int, span spans.Span) int {
	return sort.Search(len(t.Entries), func(i int) bool {
		e := t.Entries[i]
		return e.Device > device || e.Device == device && e.Span.End > span.Start
	})
}

// Find returns a device's first entry that shares a byte with a span, or nil.
func (t *Table[T]) Find(device int, span spans.Span) *Entry[T] {
	if len(t.Entries) == 0 {
		return nil
	}
	return t.overlapping(t.search(device, span), device, span)
}

// overlapping returns the entry at the index that search has found, or nil if that lies beyond the span.
func (t *Table[T]) overlapping(i, device int, span spans.Span) *Entry[T] {
	if i < len(t.Entries) && t.Entries[i].Device == device && t.Entries[i].Span.Start < span.End {
		return t.Entries[i]
	}
	return nil
}

// Apply counts one item of a construct, and returns what the runtime does for it. Entries stay in
// the table until RemoveUnreferenced, since later items of the construct may still copy from them.
func (t *Table[T]) Apply(c *Construct, item *traces.Map, span spans.Span) (Action[T], error) {
	entry := t.Find(c.Device, span)
	isMapped := entry != nil && entry.Span.Contains(span)
	switch {
	case item.Present && c.Kind != traces.End && !isMapped:
		return Action[T]{}, ErrNotPresent
	case c.Enters():
		return t.enter(c, item, span, entry)
	case entry == nil:
		return Action[T]{}, nil
	case c.Kind == traces.Update:
		return update(c, item, span, entry)
	default:
		return exit(c, item, span, entry), nil
	}
}

func (t *Table[T]) enter(c *Construct, item *traces.Map, span spans.Span, entry *Entry[T]) (Action[T], error) {
	action := Action[T]{Entry: entry, ToDevice: true}
	switch {
	case entry == nil:
		action.Entry = t.insert(c.Device, span)
		action.Created = true
	case entry.Span.Contains(span):
	case !item.Implicit, c.Runtime == traces.GCC && !span.Contains(entry.Span):
		// Only an implicit map may settle for the part that is mapped already.
		return Action[T]{}, &OverlapError{Mapped: entry.Span}
	}
	action.Entry.count(c, 1)
	if Copies(item, traces.MapTo) && (action.Entry.References == 1 || item.Always) {
		action.Transfer = span.Intersect(action.Entry.Span)
	}
	return action, nil
}

func (t *Table[T]) insert(device int, span spans.Span) *Entry[T] {
	entry := t.spare
	t.spare = nil
	if entry == nil {
		entry = new(Entry[T])
	}
	entry.Device = device
	entry.Span = span
	entry.countedBy = 0
	t.Entries = slices.Insert(t.Entries, t.search(device, span), entry)
	return entry
}

func exit[T any](c *Construct, item *traces.Map, span spans.Span, entry *Entry[T]) Action[T] {
	// LLVM takes an explicit item that is only partly mapped for one that is not mapped.
	if !entry.Span.Contains(span) && !item.Implicit && c.Runtime != traces.GCC {
		return Action[T]{}
	}
	entry.count(c, -1)
	if item.Type == traces.MapDelete {
		entry.References = 0
	}
	action := Action[T]{Entry: entry}
	if Copies(item, traces.MapFrom) && (entry.References == 0 || item.Always) {
		action.Transfer = span.Intersect(entry.Span)
	}
	return action
}

func update[T any](c *Construct, item *traces.Map, span spans.Span, entry *Entry[T]) (Action[T], error) {
	switch {
	case entry.Span.Contains(span):
		return Action[T]{Entry: entry, Transfer: span, ToDevice: item.Type != traces.MapFrom}, nil
	case c.Runtime == traces.GCC:
		return Action[T]{}, &OverlapError{Mapped: entry.Span}
	default:
		return Action[T]{}, nil
	}
}

func (e *Entry[T]) count(c *Construct, by int64) {
	if e.countedBy != c.Serial {
		e.countedBy = c.Serial
		e.References += by
	}
}

// RemoveUnreferenced removes and returns the entry of an item if its count has reached zero, and else returns nil.
// The entry is valid until the next Apply.
func (t *Table[T]) RemoveUnreferenced(device int, span spans.Span) *Entry[T] {
	i := t.search(device, span)
	entry := t.overlapping(i, device, span)
	if entry == nil || entry.References != 0 {
		return nil
	}
	t.Entries = slices.Delete(t.Entries, i, i+1)
	t.spare = entry
	return entry
}

// Copies reports whether an item's type includes a direction, which is MapTo or MapFrom.
func Copies(item *traces.Map, direction traces.MapType) bool {
	mapType := cmp.Or(item.Type, traces.MapToFrom)
	return mapType == direction || mapType == traces.MapToFrom
}

// IsSelfMap reports whether a program that requires shared memory uses the host's address for an item
// that is not mapped yet. Under unified_shared_memory, LLVM still makes a copy for the close modifier.
func IsSelfMap(c *Construct, item *traces.Map, requires []traces.Requirement) bool {
	copiesClose := c.Runtime != traces.GCC && !slices.Contains(requires, traces.SelfMaps)
	return !c.Enters() || !item.Close || !copiesClose
}

// SharesMemory reports whether some requires clauses ask that maps copy nothing.
func SharesMemory(requires []traces.Requirement) bool {
	return slices.Contains(requires, traces.UnifiedSharedMemory) || slices.Contains(requires, traces.SelfMaps)
}

// UsesInPlace reports whether the runtime passes memory of some kind to kernels as it is, whatever the maps say.
func UsesInPlace(memory traces.Memory) bool {
	return memory == traces.Managed || memory == traces.Device
}
