// Package barrier has memory fences, for lock-free code that pairs them with
// the relaxed operations of package atomics.
//
// A fence orders the accesses of the goroutine that runs it, and is useful only
// when the other goroutine has a fence or an ordered operation to match. It does
// not make a plain Go variable atomic. If sync/atomic is fast enough, it is the
// better choice: its operations are sequentially consistent and need no fence.
//
// Fences add nothing for the race detector, which treats relaxed operations as
// acquire and release.
package barrier

import "github.com/spinwright/spinwright/internal/raw"

// Compiler keeps the compiler from moving an access across it. The CPU still may.
func Compiler() { raw.CompilerFence() }

// Read orders earlier loads before later loads and stores: C11's acquire fence.
// Its partner is [Write], [Release] or a release store.
func Read() { raw.ReadFence() }

// Write orders earlier stores before later stores, and says nothing of loads.
// Its partner is [Read] or an acquire load.
func Write() { raw.WriteFence() }

// Release orders earlier loads and stores before later stores: C11's release
// fence. Its partner is [Read] or an acquire load.
func Release() { raw.ReleaseFence() }

// Full orders all earlier accesses before all later ones: C11's sequentially
// consistent fence. It alone keeps a load from passing an earlier store.
func Full() { raw.FullFence() }
