//go:build !(amd64 || arm64) || purego || race

package loops

// Available reports whether this build has the loops.
const Available = false

// Func returns nil.
func (Lock) Func(int) func(*Guarded, *State) { return nil }
