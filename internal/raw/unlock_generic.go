//go:build !amd64 || purego || race

package raw

import (
	"runtime"
	"sync/atomic"
)

// UnlockByStore is 1 if a lock word is best cleared with Put32, and 0 if with an exchange.
func UnlockByStore() uint32 {
	if runtime.GOARCH == "386" || runtime.GOARCH == "amd64" {
		return 0 // an atomic store is an exchange anyway
	}
	return 1
}

// Put32 stores val after every earlier access, and before every later atomic load.
func Put32(addr *uint32, val uint32) { atomic.StoreUint32(addr, val) }

// UnlockIsUnfenced reports whether a later load may pass the clearing of a lock word.
func UnlockIsUnfenced() bool { return false }

// CanForceUnlock reports whether this build has both ways to unlock.
const CanForceUnlock = false

// ForceUnlock does nothing.
func ForceUnlock(bool) (restore func()) { return func() {} }
