package raw

import "github.com/spinwright/spinwright/internal/test/explore"

func Put32(addr *uint32, val uint32) { explore.Store(addr, val, explore.Release) }
