package spin

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/race"
)

// StandAside is for a reader that a writer has turned away. Readers never wait for each
// other, so they run up no debt, and yet each writes to the lock's word. If the others keep
// its cache line busy already, one more CPU would slow them all. Then the reader stands off.
// The line counts as busy if a load of the word takes ratio times as long as one of a quiet word.
func (s Spinner) StandAside(lockWord *uint32, ratio float64) {
	if Off || !Parallel() || s.account.nextSurvey.timeLeft(origin.Elapsed()) > 0 {
		return
	}
	for n := 0; n < standOffsPerReader && saturated(lockWord, ratio); n++ {
		standOff()
	}
	s.account.nextSurvey.set(int64(origin.Elapsed() + surveyEvery))
}

// saturated times the same loads of a word and of a quiet one. The difference is the
// time in which the word's line was on its way, whatever the distance between the CPUs.
func saturated(lockWord *uint32, ratio float64) bool {
	var quiet uint32
	return float64(timeLoads(lockWord)) > ratio*float64(timeLoads(&quiet))
}

// zero is a variable so that the compiler cannot know it.
var zero uint32

func timeLoads(word *uint32) time.Duration {
	race.Disable()
	defer race.Enable()
	start := origin.Elapsed()
	var value uint32
	for range surveyLoads {
		// Each address depends on the last value, or the CPU would overlap the misses.
		value = atomic.LoadUint32((*uint32)(unsafe.Add(unsafe.Pointer(word), value&zero)))
	}
	return origin.Elapsed() - start
}
