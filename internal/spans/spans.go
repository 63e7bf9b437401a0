// Package spans holds ranges of bytes, and sets of them. The numbers may be
// addresses or offsets into a buffer; the importers, the recorder, the policies
// and the adviser all track the parts of buffers with it.
package spans

import (
	"slices"
	"sort"
)

// A Span is the bytes from Start up to, but not including, End.
type Span struct{ Start, End int64 }

// Of returns the span of a number of bytes at an offset.
func Of(offset, bytes int64) Span { return Span{Start: offset, End: offset + bytes} }

// Len returns the number of bytes.
func (s Span) Len() int64 { return max(0, s.End-s.Start) }

// Shift returns the span moved up by some bytes.
func (s Span) Shift(by int64) Span { return Span{Start: s.Start + by, End: s.End + by} }

// Contains reports whether all of other lies in s.
func (s Span) Contains(other Span) bool { return s.Start <= other.Start && other.End <= s.End }

// Intersect returns what both spans cover. Its Len is 0 if they are apart.
func (s Span) Intersect(other Span) Span {
	return Span{Start: max(s.Start, other.Start), End: min(s.End, other.End)}
}

// Hull returns the smallest span that covers both. An empty span adds nothing.
func (s Span) Hull(other Span) Span {
	switch {
	case s.Len() == 0:
		return other
	case other.Len() == 0:
		return s
	}
	return Span{Start: min(s.Start, other.Start), End: max(s.End, other.End)}
}

// A Set is a sorted list of spans, no two of which touch.
type Set []Span

// firstEndingAfter returns the index of the first member that has a byte at or above some address.
func (set Set) firstEndingAfter(address int64) int {
	return sort.Search(len(set), func(i int) bool { return set[i].End > address })
}

// overlapping returns the indices of the members that share a byte with s.
func (set Set) overlapping(s Span) (first, end int) {
	first = set.firstEndingAfter(s.Start)
	end = first
	for end < len(set) && set[end].Start < s.End {
		end++
	}
	return first, end
}

// Add puts s into the set.
func (set *Set) Add(s Span) {
	if s.Len() == 0 {
		return
	}
	// Members that only touch s are merged with it too.
	first, end := set.overlapping(Span{Start: s.Start - 1, End: s.End + 1})
	if first < end {
		s = Span{Start: min(s.Start, (*set)[first].Start), End: max(s.End, (*set)[end-1].End)}
	}
	switch {
	case first == len(*set):
		*set = append(*set, s)
	case end == first+1:
		(*set)[first] = s
	default:
		*set = slices.Replace(*set, first, end, s)
	}
}

// AddAll puts every span of other into the set.
func (set *Set) AddAll(other Set) {
	for _, s := range other {
		set.Add(s)
	}
}

// Remove takes s out of the set.
func (set *Set) Remove(s Span) {
	first, end := set.overlapping(s)
	if first == end || s.Len() == 0 {
		return
	}
	kept := make([]Span, 0, 2)
	below := Span{Start: (*set)[first].Start, End: s.Start}
	above := Span{Start: s.End, End: (*set)[end-1].End}
	for _, rest := range [2]Span{below, above} {
		if rest.Len() > 0 {
			kept = append(kept, rest)
		}
	}
	*set = slices.Replace(*set, first, end, kept...)
}

// Within returns the part of the set that lies in s.
func (set Set) Within(s Span) Set {
	first, end := set.overlapping(s)
	if first == end || s.Len() == 0 {
		return nil
	}
	parts := slices.Clone(set[first:end])
	parts[0].Start = max(parts[0].Start, s.Start)
	parts[len(parts)-1].End = min(parts[len(parts)-1].End, s.End)
	return parts
}

// LenWithin returns how many bytes of s are in the set.
func (set Set) LenWithin(s Span) (bytes int64) {
	first, end := set.overlapping(s)
	for _, member := range set[first:end] {
		bytes += member.Intersect(s).Len()
	}
	return bytes
}

// Intersect returns what both sets cover.
func (set Set) Intersect(other Set) (both Set) {
	for _, s := range set {
		both = append(both, other.Within(s)...)
	}
	return both
}

// Without returns what is in the set and in none of the others.
func (set Set) Without(others ...Set) Set {
	rest := slices.Clone(set)
	for _, other := range others {
		for _, part := range set.Intersect(other) {
			rest.Remove(part)
		}
	}
	return rest
}

// Outside returns the part of s that is not in the set.
func (set Set) Outside(s Span) Set {
	rest := Set{s}
	for _, part := range set.Within(s) {
		rest.Remove(part)
	}
	return rest
}

// Overlaps reports whether any byte of s is in the set.
func (set Set) Overlaps(s Span) bool {
	first := set.firstEndingAfter(s.Start)
	return first < len(set) && set[first].Start < s.End && s.Len() > 0
}

// Covers reports whether every byte of s is in the set.
func (set Set) Covers(s Span) bool {
	first := set.firstEndingAfter(s.Start)
	return first < len(set) && set[first].Start < s.End && set[first].Contains(s)
}

// Len returns the number of bytes in the set.
func (set Set) Len() (bytes int64) {
	for _, s := range set {
		bytes += s.Len()
	}
	return bytes
}
