//go:build !amd64 || purego

package cpufeat

func vendorPromisesAtomicAVX() bool { return false }
func hasWaitPkg() bool              { return false }
