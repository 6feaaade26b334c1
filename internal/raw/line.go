package raw

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

const cacheLine = unsafe.Sizeof(cpu.CacheLinePad{})

// LinePad is the distance that keeps two variables from sharing a cache line,
// or a pair of lines that the CPU fetches together.
const LinePad = max(128, cacheLine)

// Pad keeps the fields on either side of it on different cache lines.
type Pad [LinePad]byte
