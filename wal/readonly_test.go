package wal

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// filesIn returns the contents of a folder's files, by name.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testkit.Must(t, err)
	files := map[string]string{}
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		testkit.Must(t, err)
		files[e.Name()] = string(data)
	}
	return files
}

func TestReadOnlyChangesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "log")
	if _, err := Open(dir, readingIt); !errors.Is(err, fs.ErrNotExist) || len(filesIn(t, filepath.Dir(dir))) != 0 {
		t.Errorf("with no folder: %v", err)
	}
	if _, err := Open(filepath.Dir(dir), readingIt); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with an empty folder: %v", err)
	}
	writer := mustOpen(t, dir, tiny)
	end := commit(t, writer, "a")
	testkit.Must(t, errors.Join(writer.Close(), os.Remove(filepath.Join(dir, "wal.lock"))))
	segment := segmentName(256)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, segment), []byte(filesIn(t, dir)[segment]+"torn"), 0o600))
	before := filesIn(t, dir)

	l := mustOpen(t, dir, readingIt)
	if got := readAll(t, l, 0); len(got) != 1 || l.End() != end || l.Flushed() != end || l.Discarded() != 0 {
		t.Errorf("%+v, to %d, of which %d is flushed", got, l.End(), l.Flushed())
	}
	refusesChanges := func(want error) {
		_, appendErr := l.Append(nil)
		_, switchErr := l.Switch()
		for _, err := range []error{appendErr, switchErr, l.Flush(end), l.Truncate(end)} {
			if !errors.Is(err, want) {
				t.Errorf("%v; want %v", err, want)
			}
		}
	}
	refusesChanges(ErrReadOnly)
	if !maps.Equal(filesIn(t, dir), before) {
		t.Error("the files have changed")
	}
	mustOpen(t, dir, tiny) // it holds no lock
	testkit.Must(t, l.Close())
	refusesChanges(ErrClosed)
}

func TestReadOnlyFollowerOutlivesWritersButNotARepair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk()
		writer := mustOpenOn(t, d, tiny)
		f := startFollower(t.Context(), mustOpenOn(t, d, readingIt), 0)
		commit(t, writer, "a")
		testkit.Must(t, writer.Close())
		writer = mustOpenOn(t, d, tiny)
		commit(t, writer, "b")
		testkit.Must(t, writer.Close())
		f.want(t, nil, "a", "b")

		testkit.Must(t, d.Remove(segmentName(256)))
		mustOpenOn(t, d, repairing)
		f.want(t, ErrRewound, "a", "b")
	})
}
