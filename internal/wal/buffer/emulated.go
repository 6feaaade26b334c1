//go:build u64sim

package buffer

const native64 = false
