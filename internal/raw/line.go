package raw

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

const cacheLine = unsafe.Sizeof(cpu.CacheLinePad{})

// Pad keeps the fields on either side of it on different cache lines.
type Pad [LinePad]byte
