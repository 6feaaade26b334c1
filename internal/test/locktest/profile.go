package locktest

import (
	"runtime/pprof"
	"strings"
)

func blockedInPark() bool {
	var text strings.Builder
	return pprof.Lookup("block").WriteTo(&text, 1) == nil && strings.Contains(text.String(), "internal/wait/park")
}
