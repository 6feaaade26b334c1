package spin

import (
	"sync/atomic"
	"time"
	"unsafe"
)

const (
	// About half a microsecond's worth, which spans several transfers.
	surveyLoads = 256
	// A line that makes loads this much slower is on its way for nearly half of the time.
	saturatedRatio = 1.75
)

// saturated reports whether others keep a word's cache line so busy that one more CPU would slow them all.
//
// It times the same loads of the word and of a quiet one. The difference is the time in which the
// line was on its way, whatever the distance between the CPUs.
func saturated(word *uint32) bool {
	var quiet uint32
	return float64(timeLoads(word)) > saturatedRatio*float64(timeLoads(&quiet))
}

// zero is a variable so that the compiler cannot know it.
var zero uint32

func timeLoads(word *uint32) time.Duration {
	start := Now()
	var value uint32
	for range surveyLoads {
		// Each address depends on the last value, or the CPU would overlap the misses.
		value = atomic.LoadUint32((*uint32)(unsafe.Add(unsafe.Pointer(word), value&zero)))
	}
	return Now() - start
}
