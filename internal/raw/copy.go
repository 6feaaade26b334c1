package raw

// Copy is copy, for a payload that another thread reads or has written. It is
// inlined. The explorer cannot see plain accesses, and replaces this to see these.
func Copy(dst, src []byte) int { return copy(dst, src) }
