package raw

import "github.com/spinwright/spinwright/internal/test/explore"

// Each operation is as weak here as its assembly is on Arm.

const Assembly = false

func StoreRelease32(addr *uint32, val uint32) { explore.Store(addr, val, explore.Release) }
func StoreRelease64(addr *uint64, val uint64) { explore.Store(addr, val, explore.Release) }
func StoreRelaxed32(addr *uint32, val uint32) { explore.Store(addr, val, explore.Relaxed) }
func LoadRelaxed32(addr *uint32) uint32       { return explore.Load(addr, explore.Relaxed) }

func CompilerFence() {}
func ReadFence()     { explore.Fence(explore.Acquire) }
func WriteFence()    { explore.Fence(explore.Release) }
func ReleaseFence()  { explore.Fence(explore.Release) }
func FullFence()     { explore.Fence(explore.SeqCst) }

func Poll(a Acquire, _ Delay, addr *uint32, polls int) bool {
	for range polls {
		if a == TTAS && explore.Load(addr, explore.Relaxed) != 0 {
			continue
		}
		if explore.Update(addr, explore.Acquire, func(old uint32) (uint32, bool) { return 1, a != CAS || old == 0 }) == 0 {
			return true
		}
	}
	return false
}
