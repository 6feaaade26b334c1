package raw

import (
	"unsafe"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

func Has128() bool { return true }

func Load128(addr *[2]uint64) (first, second uint64) {
	model.Access(unsafe.Pointer(addr), false)
	return addr[0], addr[1]
}

func Store128(addr *[2]uint64, first, second uint64) {
	model.Access(unsafe.Pointer(addr), true)
	*addr = [2]uint64{first, second}
}

func CompareAndSwap128(addr *[2]uint64, old0, old1, new0, new1 uint64) bool {
	model.Access(unsafe.Pointer(addr), true)
	same := *addr == [2]uint64{old0, old1}
	if same {
		*addr = [2]uint64{new0, new1}
	}
	return same
}
