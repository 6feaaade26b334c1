package shm

import (
	"sync"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/race"
)

// An edge stands for a shared object in the race detector's eyes, which ignore mapped memory.
type edge struct{ address unsafe.Pointer }

var edges sync.Map // by region and offset, so that two Regions of one file agree

func (r *Region) edge(offset int) edge {
	if !race.Enabled {
		return edge{}
	}
	proxy, _ := edges.LoadOrStore([2]uint64{r.id, uint64(offset)}, unsafe.Pointer(new(uint64)))
	address, _ := proxy.(unsafe.Pointer)
	return edge{address}
}

func (e edge) acquire() { race.Acquire(e.address) }
func (e edge) release() { race.Release(e.address) }
