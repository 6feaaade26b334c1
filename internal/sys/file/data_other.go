//go:build !linux

package file

import (
	"io/fs"
	"os"
)

// SyncData makes f's bytes and size durable.
func SyncData(f *os.File) error { return f.Sync() }

// Allocate makes f so long, with zeros. Only Linux also reserves the space.
func Allocate(f *os.File, size int64) error { return f.Truncate(size) }

// SurelyLeadsTo says no. See data_linux.go.
func SurelyLeadsTo(*os.File, string, fs.FileInfo) bool { return false }
