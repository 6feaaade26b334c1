//go:build !windows

package file

import "os"

// OpenRemovable is os.OpenFile, for a private file that may be renamed or removed while it is open.
func OpenRemovable(path string, flags int) (*os.File, error) { return os.OpenFile(path, flags, 0o600) }
