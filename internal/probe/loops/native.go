//go:build (amd64 || arm64) && !purego && !race

package loops

import (
	"slices"
	"unsafe"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// Available reports whether this build has the loops.
const Available = true

// run jumps to one entry of the table of loops.
//
//go:noescape
func run(entry int, shared unsafe.Pointer, s *State)

// Func returns one copy of the loop. Its delay must be supported.
func (l Lock) Func(layout int) func(*Guarded, *State) {
	loop := int(wordLoops) + 2*slices.Index(acquires[:], acquire{l.Pair, cpufeat.LSE})
	if l.FirstTAS {
		loop++
	}
	if l.Repeated {
		loop = int(wordLoops) + 2*len(acquires) + slices.Index(repeated[:], acquire{l.Pair, cpufeat.LSE})
	}
	entry := loop*harness.Layouts + layout
	return func(g *Guarded, s *State) { run(entry, unsafe.Pointer(g), s) }
}

// Run runs one copy of the loop.
func (w Word) Run(layout int, word *uint64, s *State) {
	run(int(w)*harness.Layouts+layout, unsafe.Pointer(word), s)
}

// An acquire is a polling loop in one instruction set.
type acquire struct {
	raw.Pair
	lse bool
}
