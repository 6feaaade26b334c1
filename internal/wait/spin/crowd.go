package spin

import (
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/race"
)

// A crowd counts those who have been spinning on one lock for a while. Each hand-over sends the
// lock's cache line to all who poll, so later comers poll less often, in proportion to their
// number. Then a hundred spinners move about as many lines as a handful do.
//
// The count is not in the lock, whose line is the one to spare. Locks that share one only poll too seldom.
type crowd struct {
	size atomic.Int32
	_    [raw.LinePad - unsafe.Sizeof(atomic.Int32{})]byte
}

// Few locks have several spinners at the same time, and this is a prime, so they seldom meet.
var crowds [251]crowd

// crowdAt returns nil on a machine that is too small for one.
func crowdAt(lockWord *uint32) *crowd {
	if CPUs() <= smallMachine {
		return nil
	}
	return &crowds[uintptr(unsafe.Pointer(lockWord))%uintptr(len(crowds))]
}

// add returns the new size. It does not order the spinners, for the race detector.
func (c *crowd) add(n int32) int32 {
	race.Disable()
	size := c.size.Add(n)
	race.Enable()
	return size
}
