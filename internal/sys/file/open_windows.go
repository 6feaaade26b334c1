package file

import (
	"os"
	"path/filepath"
)

// OpenRemovable is os.OpenFile, for a private file that may be renamed or removed while it is open.
// Windows allows that only if the file was opened with FILE_SHARE_DELETE, which os.Root asks for.
func OpenRemovable(path string, flags int) (*os.File, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a Root follows no link out of its folder
	}
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.OpenFile(filepath.Base(path), flags, 0o600)
}
