package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spinwright/spinwright/internal/sys/file"
)

// Load reads the profile at path. A file that is missing, or has no bytes, is a new profile.
func Load(path string) (*Profile, error) {
	var data []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, MaxSize+1))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(data) == 0 {
		return &Profile{Version: version, Entries: []Entry{}}, nil
	}
	p, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Update merges entries into the profile at path, atomically. It leaves a file
// that it cannot read as it is.
func Update(path string, entries ...Entry) error {
	// The file is replaced, so writers take turns on its folder, where the OS allows.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		defer file.Unlock(dir) //nolint:errcheck // it was only read
		_ = file.Lock(dir)
	}
	p, err := Load(path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		p.Merge(e)
	}
	data, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	return file.Write(path, append(data, '\n'))
}
