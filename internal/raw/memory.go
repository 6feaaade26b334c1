package raw

import "unsafe"

// StoreReleaseWord is the release store of the platform's own width.
func StoreReleaseWord(addr *uintptr, val uintptr) {
	if unsafe.Sizeof(val) == 8 {
		StoreRelease64((*uint64)(unsafe.Pointer(addr)), uint64(val))
	} else {
		StoreRelease32((*uint32)(unsafe.Pointer(addr)), uint32(val))
	}
}
