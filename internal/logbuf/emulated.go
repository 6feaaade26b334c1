//go:build u64sim

package logbuf

const native64 = false
