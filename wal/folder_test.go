package wal

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func skipOnWindows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open log cannot be moved there")
	}
}

func TestTheLogStaysWithItsFolder(t *testing.T) {
	skipOnWindows(t)
	// Each returns where the log is afterwards. It was opened as top/link/log, and link leads to real.
	for name, move := range map[string]func(in func(string) string) (string, error){
		"moved": func(in func(string) string) (string, error) {
			return in("aside"), errors.Join(os.Rename(in("real/log"), in("aside")), os.Mkdir(in("real/log"), 0o700))
		},
		"parent moved": func(in func(string) string) (string, error) {
			return in("aside/log"), errors.Join(os.Rename(in("real"), in("aside")), os.MkdirAll(in("real/log"), 0o700))
		},
		"link pointed elsewhere": func(in func(string) string) (string, error) {
			return in("real/log"), errors.Join(os.MkdirAll(in("other/log"), 0o700), os.Remove(in("link")), os.Symlink("other", in("link")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			top := t.TempDir()
			in := func(path string) string { return filepath.Join(top, path) }
			testkit.Must(t, errors.Join(os.Mkdir(in("real"), 0o700), os.Symlink("real", in("link"))))
			l := mustOpen(t, in("link/log"), tiny)
			view := mustOpen(t, in("link/log"), readingIt)
			commit(t, l, "dropped")
			now, err := move(in)
			testkit.Must(t, err)
			testkit.Must(t, l.Truncate(mustSwitch(t, l)))
			for range 10 {
				commit(t, l, strings.Repeat("x", 100))
			}
			_, err = Open(now, tiny)
			wantLocked(t, err, now)
			testkit.Must(t, l.Close())
			moved, viewed, strays := readAll(t, mustOpen(t, now, tiny), 0), readAll(t, view, 0), filesIn(t, in("link/log"))
			if len(moved) != 10 || len(viewed) != 10 || len(strays) != 0 {
				t.Errorf("the log has %d records, its reader %d, and the old path %d files", len(moved), len(viewed), len(strays))
			}
		})
	}
}

func TestFlushFailsIfNoOpenWouldFindItsRecords(t *testing.T) {
	skipOnWindows(t)
	replace := func(path string) error {
		data, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path+".copy", data, 0o600), os.Rename(path+".copy", path))
	}
	moveAway := func(path string) error { return os.Rename(path, path+".old") }
	empty := func(path string) error { return os.Truncate(path, 0) }
	segment := segmentName(4096)
	for _, c := range []struct {
		file     string
		accident func(path string) error
	}{
		{"", os.RemoveAll},
		{segment, os.Remove}, {segment, moveAway}, {segment, replace}, {segment, empty},
		{"wal.control", os.Remove}, {"wal.control", moveAway}, {"wal.control", replace},
	} {
		for _, size := range []int{1, 5000} { // within the segment, and on into the next
			dir := filepath.Join(t.TempDir(), "log")
			l := mustOpen(t, dir, Options{SegmentSize: 4096})
			commit(t, l, "a")
			testkit.Must(t, c.accident(filepath.Join(dir, c.file)))
			testkit.ErrorHas(t, l.Flush(mustAppend(t, l, make([]byte, size))), filepath.Join(dir, c.file))
		}
	}
}

func TestASegmentMayBeALinkToAnotherFolder(t *testing.T) {
	skipOnWindows(t)
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "segment")
	l := mustOpen(t, dir, tiny)
	commit(t, l, "a")
	path := filepath.Join(dir, segmentName(256))
	testkit.Must(t, errors.Join(l.Close(), os.Rename(path, elsewhere), os.Symlink(elsewhere, path)))
	l = mustOpen(t, dir, tiny)
	if commit(t, l, "b"); len(readAll(t, l, 0)) != 2 {
		t.Error("the records behind the link are lost")
	}
}
