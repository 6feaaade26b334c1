package raw

import "github.com/spinwright/spinwright/internal/test/explore"

func Copy(dst, src []byte) int { return explore.Copy(dst, src) }
