//go:build !linux

package file

import "os"

// SyncData makes f's bytes and size durable.
func SyncData(f *os.File) error { return f.Sync() }

// Allocate makes f so long, with zeros. Only Linux also reserves the space.
func Allocate(f *os.File, size int64) error { return f.Truncate(size) }
