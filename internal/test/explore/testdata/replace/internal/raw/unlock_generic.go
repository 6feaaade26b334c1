package raw

import "github.com/spinwright/spinwright/internal/test/explore"

func UnlockIsUnfenced() bool { return explore.Set().UnfencedUnlock }

func UnlockByStore() uint32 {
if UnlockIsUnfenced() {
return 1
}
return 0
}

func Put32(addr *uint32, val uint32) { explore.Store(addr, val, explore.Release) }
