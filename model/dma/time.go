package dma

import "time"

// Longest is the longest time that the models compute. Larger ones are clamped to it, so that a few can
// be added and then refused without overflow.
const Longest = time.Duration(1 << 59)

// Nanoseconds rounds a computed time to the nearest nanosecond, and clamps it to Longest.
func Nanoseconds(nanoseconds float64) time.Duration {
	if nanoseconds >= float64(Longest) {
		return Longest
	}
	return time.Duration(nanoseconds + 0.5)
}

// Time returns how long some bytes take at a rate in bytes a second.
func Time[Bytes int64 | float64](bytes Bytes, rate float64) time.Duration {
	return Nanoseconds(float64(bytes) / rate * float64(time.Second))
}
