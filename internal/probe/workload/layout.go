package workload

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

// A layout makes the compiler copy a measured loop: it compiles a generic function
// once for each size of type. There is one for each of the harness's layouts.
type layout interface {
	l0 | l1 | l2 | l3 | l4 | l5 | l6 | l7
}

type (
	l0 [0]byte
	l1 [1]byte
	l2 [2]byte
	l3 [3]byte
	l4 [4]byte
	l5 [5]byte
	l6 [6]byte
	l7 [7]byte
)

// shift goes before a loop. It is inlined as a number of instructions that depends
// on L, which moves the loop along its cache line.
func shift[L layout]() {
	var unused uint32
	var l L
	if unsafe.Sizeof(l)&1 != 0 {
		atomic.AddUint32(&unused, 1)
	}
	if unsafe.Sizeof(l)&2 != 0 {
		atomic.AddUint32(&unused, 1)
		atomic.AddUint32(&unused, 2)
	}
	if unsafe.Sizeof(l)&4 != 0 {
		atomic.AddUint32(&unused, 1)
		atomic.AddUint32(&unused, 2)
		atomic.AddUint32(&unused, 3)
		atomic.AddUint32(&unused, 4)
	}
}

// inLayouts takes a generic list of variants, instantiated with each layout. It
// returns variants that run the copy which a sample asks for.
func inLayouts(lists ...func() []runner.Variant) []runner.Variant {
	var layouts [harness.Layouts][]runner.Variant
	for i := range layouts {
		layouts[i] = lists[i]()
	}
	variants := slices.Clone(layouts[0])
	for i := range variants {
		variants[i].New = func(c harness.Setup) (harness.Trial, error) { return layouts[c.Layout()][i].New(c) }
	}
	return variants
}
