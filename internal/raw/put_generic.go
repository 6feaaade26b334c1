//go:build !amd64 || purego || race

package raw

import "sync/atomic"

// Put32 stores val after every earlier access.
func Put32(addr *uint32, val uint32) { atomic.StoreUint32(addr, val) }
