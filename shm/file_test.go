//go:build unix

package shm

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func absent(t *testing.T, path string) {
	t.Helper()
	_, err := os.Stat(path)
	is(t, err, fs.ErrNotExist)
}

func TestAttach(t *testing.T) {
	path := tempPath(t)
	_, err := Attach(path)
	is(t, err, fs.ErrNotExist)
	absent(t, path)
	must(attach(t, path).Bytes("b", 1))[0] = 7
	r := must(Attach(path))
	if must(r.Bytes("b", 1))[0] != 7 || r.Close() != nil {
		t.Error("it is another region")
	}
}

func TestOpenThroughALink(t *testing.T) {
	path, link := tempPath(t), tempPath(t)
	check(os.Symlink(path, link))
	must(attach(t, link).Bytes("b", 1))[0] = 7
	if must(attach(t, path).Bytes("b", 1))[0] != 7 {
		t.Error("it is another region")
	}
}

func TestARegionOutlivesItsName(t *testing.T) {
	path := tempPath(t)
	a, b := attach(t, path), attach(t, path)
	check(os.Remove(path))
	must(must(a.Mutex("m")).Lock())
	if ok, _, err := must(b.Mutex("m")).TryLock(); ok || errors.Join(err, a.Close(), b.Close()) != nil {
		t.Error("the two no longer share, or do not close")
	}
}

func TestASecondRegionOfOneNameIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the locks for it")
	}
	for name, accident := range map[string]func(path string) error{
		"removed":  os.Remove,
		"emptied":  func(path string) error { return os.Truncate(path, 0) },
		"restored": replaceWithCopy,
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			first := attach(t, path)
			attach(t, filepath.Join(filepath.Dir(path), "neighbour"))
			check(accident(path))
			_, err := Open(path, 4096)
			testkit.ErrorHas(t, err, path, "still in use")
			if name == "removed" {
				absent(t, path)
			}
			_ = first.Close()
			attach(t, path)
		})
	}
}

func replaceWithCopy(path string) error {
	return errors.Join(os.WriteFile(path+".copy", must(os.ReadFile(path)), 0o600), os.Rename(path+".copy", path))
}

func TestAReplacedRegionSaysSo(t *testing.T) {
	path := tempPath(t)
	r := attach(t, path)
	check(replaceWithCopy(path))
	_, err := r.Mutex("m")
	testkit.ErrorHas(t, err, "made again")
	testkit.ErrorHas(t, r.Close(), "made again")
}

func TestCloseAfterTruncation(t *testing.T) {
	for _, size := range []int64{0, 100, firstEntry, 1 << 20} {
		path := tempPath(t)
		r := attach(t, path)
		must(must(r.Mutex("m")).Lock())
		must(r.Receiver("q", 64))
		s := must(r.Sender("q", 64))
		check(os.Truncate(path, size))
		_, err := r.Mutex("m")
		testkit.ErrorHas(t, err, "truncated")
		if err := s.Close(); size <= firstEntry && os.Getpagesize() <= firstEntry {
			testkit.ErrorHas(t, err, "truncated")
		}
		testkit.ErrorHas(t, r.Close(), "truncated")
		is(t, r.Close(), ErrClosed)
	}
}
