package cpufeat

import "golang.org/x/sys/unix"

func hasLSE2() bool { return hwcap(25) } // HWCAP_USCAT
func hasSB() bool   { return hwcap(29) }

func hasEventStream() bool { return hwcap(2) }

func hwcap(bit int) bool {
	const atHWCap = 16
	vector, _ := unix.Auxv() // without one, nothing optional runs
	for _, pair := range vector {
		if pair[0] == atHWCap {
			return pair[1]>>bit&1 != 0
		}
	}
	return false
}
