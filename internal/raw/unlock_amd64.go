//go:build !purego && !race

package raw

import (
	"runtime"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// A lock word can be cleared by an exchange, which is inlined and is a full fence, or by
// a store, which is a call and no fence. The store is chosen where it is the faster,
// and where the OS has the process-wide fence that its waiters need.
var (
	byStore     = chooseStore()
	everByStore = byStore
)

func chooseStore() uint32 {
	if cpufeat.CheapLocked || runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		return 0
	}
	return 1
}

// UnlockByStore is 1 if a lock word is best cleared with Put32, and 0 if with an
// exchange. It is a number so that a fast path can test it and a flag in one branch.
func UnlockByStore() uint32 { return atomic.LoadUint32(&byStore) }

// Put32 stores val after every earlier access. It is one MOV, and as good as assembly, since
// it is never inlined and its disassembly is committed. It takes its arguments in registers.
//
//go:noinline
//go:nosplit
func Put32(addr *uint32, val uint32) { *addr = val }

// UnlockIsUnfenced reports whether a later load may pass the clearing of a lock word.
func UnlockIsUnfenced() bool { return atomic.LoadUint32(&everByStore) != 0 }

// CanForceUnlock reports whether this build has both ways to unlock.
const CanForceUnlock = true

// ForceUnlock chooses the way, for a measurement or a test. Once stores have been allowed
// UnlockIsUnfenced stays true, so that no waiter relies on a fence that is left out.
func ForceUnlock(store bool) (restore func()) {
	var way uint32
	if store {
		way = 1
		atomic.StoreUint32(&everByStore, 1)
	}
	old := atomic.SwapUint32(&byStore, way)
	return func() { atomic.StoreUint32(&byStore, old) }
}
