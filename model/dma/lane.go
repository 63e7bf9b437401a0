package dma

import (
	"slices"
	"time"

	"github.com/usmsim/usmsim/model/internal/digest"
)

// maxBookings bounds the bookings that a lane keeps apart. Beyond it, the oldest gap is closed.
const maxBookings = 64

// A Lane is the schedule of something that serves one operation at a time, such as a copy engine. Its
// zero value is idle.
//
// Operations are booked in the order of issue. With several streams that is not the order in which they
// become ready, so a later one may take an earlier gap.
type Lane struct {
	bookings []booking // In order of time, with a gap between each two.
	room     []booking `state:"scratch"` // Once there are maxBookings, they slide along this.
}

type booking struct{ start, end time.Duration }

// Book takes the earliest gap of some length from ready on, and returns when the operation ends.
func (l *Lane) Book(ready, length time.Duration) time.Duration {
	if length == 0 {
		return ready
	}
	// Most operations go at the end, so the search starts there.
	next := len(l.bookings)
	if next == 0 || l.bookings[next-1].end < ready {
		l.bookings = append(l.bookings, booking{start: ready, end: ready + length})
		l.limit()
		return ready + length
	}
	for next > 0 && l.bookings[next-1].end > ready {
		next--
	}
	start := ready
	for next < len(l.bookings) && l.bookings[next].start < start+length {
		start = l.bookings[next].end
		next++
	}
	l.insert(next, booking{start: start, end: start + length})
	return start + length
}

// insert puts a booking before the one at an index, and merges it with the neighbours that it touches.
func (l *Lane) insert(index int, added booking) {
	first := index
	if index > 0 && l.bookings[index-1].end == added.start {
		first--
		added.start = l.bookings[first].start
	}
	end := index
	if index < len(l.bookings) && l.bookings[index].start == added.end {
		added.end = l.bookings[index].end
		end++
	}
	l.bookings = slices.Replace(l.bookings, first, end, added)
	l.limit()
}

// limit closes the oldest gap if there are too many bookings.
func (l *Lane) limit() {
	if len(l.bookings) > maxBookings {
		l.bookings[1].start = l.bookings[0].start
		l.bookings = l.bookings[1:]
	}
	if len(l.bookings) == maxBookings && cap(l.bookings) == maxBookings {
		l.room = slices.Grow(l.room[:0], 2*maxBookings)
		l.bookings = append(l.room, l.bookings...)
	}
}

func (l *Lane) busyAt(at time.Duration) bool {
	for _, b := range slices.Backward(l.bookings) {
		if b.start <= at {
			return at < b.end
		}
	}
	return false
}

// Digest adds the bookings that outlast now. No operation is ever ready before now, so the others
// cannot matter.
func (l *Lane) Digest(d *digest.Digest, now time.Duration) {
	for _, b := range l.bookings {
		if b.end > now {
			d.Int(int64(max(b.start, now)-now), int64(b.end-now))
		}
	}
	d.Int(-1) // The end of the list.
}
