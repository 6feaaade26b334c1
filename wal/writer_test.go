package wal

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	osfile "github.com/spinwright/spinwright/internal/sys/file"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func wantLocked(t *testing.T, err error, dir string) {
	t.Helper()
	if testkit.ErrorHas(t, err, dir, "open already"); !errors.Is(err, ErrLocked) {
		t.Errorf("%v is not ErrLocked", err)
	}
}

func TestOneWriterWithoutTheLockFile(t *testing.T) {
	dir := t.TempDir()
	l := mustOpen(t, dir, tiny)
	if err := os.Remove(filepath.Join(dir, "wal.lock")); err != nil && runtime.GOOS != "windows" {
		t.Fatal(err)
	}
	before := filesIn(t, dir)
	_, err := Open(dir, repairing)
	wantLocked(t, err, dir)
	if !maps.Equal(filesIn(t, dir), before) {
		t.Error("the refused writer changed the files")
	}
	testkit.Must(t, l.Close())
	mustOpen(t, dir, tiny)
}

// Where a folder cannot be locked, this is the only lock.
func TestLockFileKeepsOutInBothDirections(t *testing.T) {
	dir := t.TempDir()
	l := mustOpen(t, dir, tiny)
	f, err := os.OpenFile(filepath.Join(dir, "wal.lock"), os.O_RDWR, 0)
	testkit.Must(t, err)
	if err := osfile.TryLock(f); !errors.Is(err, osfile.ErrHeld) {
		t.Errorf("locking the file of an open log: %v", err)
	}
	testkit.Must(t, errors.Join(l.Close(), osfile.TryLock(f)))
	_, err = Open(dir, tiny)
	wantLocked(t, err, dir)
	testkit.Must(t, osfile.Unlock(f))
}

// Engines often lock the folder that their log is in.
func TestUsersLockOnTheFolderIsNotOurs(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere a folder has only one kind of lock")
	}
	dir := t.TempDir()
	f, err := os.Open(dir)
	testkit.Must(t, errors.Join(err, osfile.TryLock(f)))
	defer f.Close()
	mustOpen(t, dir, tiny)
}

func TestOneOfSeveralOpensWins(t *testing.T) {
	for range testkit.Scale(20) {
		dir := t.TempDir()
		var winners atomic.Int32
		var winner *Log
		testkit.Parallel(t, 4, func(int) {
			if l, err := Open(dir, tiny); err == nil && winners.Add(1) == 1 {
				winner = l
			}
		})
		if winners.Load() != 1 {
			t.Fatalf("%d writers", winners.Load())
		}
		testkit.Must(t, winner.Close())
	}
}

// Between its fork and its exec, a child shares every open file, and so its locks.
func TestReopenWhileStartingSubprocesses(t *testing.T) {
	dir := t.TempDir()
	testkit.Self(t, nil) // it may skip
	var spawning atomic.Int32
	spawning.Store(2)
	testkit.Parallel(t, 3, func(id int) {
		if id > 0 {
			defer spawning.Add(-1)
			for range testkit.Scale(60) {
				cmd := testkit.Self(t, nil, "-test.run=^$")
				testkit.Must(t, cmd.Start())
				_, _ = cmd.Process.Kill(), cmd.Wait()
			}
			return
		}
		for spawning.Load() > 0 {
			l, err := Open(dir, tiny)
			if err != nil {
				t.Error(err)
				return
			}
			testkit.Must(t, l.Close())
		}
	})
}

// What a call returns while it races Close is what happened.
func TestCallsRacingClose(t *testing.T) {
	for round := range testkit.Scale(300) {
		d := newDisk()
		l := mustOpenOn(t, d, Options{BufferSize: 256, SegmentSize: 4096})
		var accepted atomic.Int64
		testkit.Parallel(t, 5, func(id int) {
			if id == 0 {
				for accepted.Load() < int64(round%40) {
					runtime.Gosched()
				}
				testkit.Must(t, l.Close())
				return
			}
			for {
				end, err := l.Append(make([]byte, 70*id))
				if err == nil {
					accepted.Add(1)
				}
				if err == nil && id == 1 {
					err = l.Flush(end)
				}
				if errors.Is(err, ErrClosed) {
					return
				}
				testkit.Must(t, err)
			}
		})
		if found := len(readAll(t, mustOpenOn(t, d, tiny), 0)); found != int(accepted.Load()) {
			t.Fatalf("%d records were accepted, and the log has %d", accepted.Load(), found)
		}
	}
}

func TestTruncateRemovesWhatAReaderHasOpen(t *testing.T) {
	dir := t.TempDir()
	l := mustOpen(t, dir, tiny)
	commit(t, l, "a")
	next := mustSwitch(t, l)
	for _, err := range l.Records(0) {
		testkit.Must(t, err)
		testkit.Must(t, l.Truncate(next))
	}
	if _, there := filesIn(t, dir)[segmentName(256)]; there {
		t.Error("the old segment is still there")
	}
}

func TestAFileInTheWayIsKept(t *testing.T) {
	d := newDisk()
	l := mustOpenOn(t, d, tiny)
	commit(t, l, "a")
	next := segmentName(mustSwitch(t, l))
	d.names[next] = &inode{data: []byte("restored by mistake")}
	testkit.ErrorHas(t, l.Flush(mustAppend(t, l, nil)), next, "in the way")
	if d.contents()[next] != "restored by mistake" {
		t.Error("it was overwritten")
	}
}
