// Linkall links every assembly function, and one use of each public operation, for the disassembly tests.
package main

import (
	"fmt"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/barrier"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

func useLoad(x *atomics.Uint64) uint64        { return x.Load() }
func useLoadAcquire(x *atomics.Uint64) uint64 { return x.LoadAcquire() }
func useStore(x *atomics.Uint64)              { x.Store(1) }
func useStoreRelease32(x *atomics.Uint32)     { x.StoreRelease(1) }
func useStoreRelease64(x *atomics.Uint64)     { x.StoreRelease(1) }
func useAdd(x *atomics.Uint64)                { x.Add(1) }
func useTestAndSet(f *atomics.Flag) bool      { return f.TestAndSet() }
func useClear(f *atomics.Flag)                { f.Clear() }
func useCompiler()                            { barrier.Compiler() }
func useRead()                                { barrier.Read() }
func useWrite()                               { barrier.Write() }
func useRelease()                             { barrier.Release() }
func useFull()                                { barrier.Full() }
func usePut32(word *uint32)                   { raw.Put32(word, 1) }
func useTasLock(l *tas.Lock)                  { l.Lock() }
func useTasUnlock(l *tas.Lock)                { l.Unlock() }
func useLwLock(l *lwlock.Lock)                { l.Lock() }
func useLwUnlock(l *lwlock.Lock)              { l.Unlock() }
func useLwRLock(l *lwlock.Lock)               { l.RLock() }
func useLwRUnlock(l *lwlock.Lock)             { l.RUnlock() }

func main() {
	fmt.Println(assembly...)
	fmt.Println([]any{
		useLoad, useLoadAcquire, useStore, useStoreRelease32, useStoreRelease64, useAdd, useTestAndSet, useClear,
		useCompiler, useRead, useWrite, useRelease, useFull, usePut32, useTasLock, useTasUnlock, useLwLock, useLwUnlock, useLwRLock, useLwRUnlock,
	}...)
}
