//go:build unix

package shm

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// mappedPages counts the pages of a range that are mapped. It is only an upper bound, since others may map what was given back.
func mappedPages(t *testing.T, start uintptr, size int) (pages int) {
	maps, err := os.Open("/proc/self/maps")
	if err != nil {
		t.Skip("it needs /proc")
	}
	defer maps.Close()
	for lines := bufio.NewScanner(maps); lines.Scan(); {
		var from, to uintptr
		must(fmt.Sscanf(lines.Text(), "%x-%x", &from, &to))
		if from, to = max(from, start), min(to, start+uintptr(size)); from < to {
			pages += int(to-from) / os.Getpagesize()
		}
	}
	return pages
}

func TestCloseKeepsOnlyWhatWasHandedOut(t *testing.T) {
	const size, part = 64 << 20, 16 << 20
	path := tempPath(t)
	maker := must(Open(path, size))
	defer maker.Close()
	r := must(Attach(path))
	m, rw, x := must(r.Mutex("m")), must(r.RWMutex("rw")), must(r.Uint64("x"))
	must(maker.Bytes("the maker's", part))
	s, data := must(r.Sender("q", part)), must(r.Bytes("b", 100))
	must(r.Bytes("empty", 0))
	start, length := uintptr(unsafe.Pointer(&r.mem[0])), len(r.mem)
	check(r.Close())
	if n := mappedPages(t, start, length); n*os.Getpagesize() >= part {
		t.Errorf("%d pages are left", n)
	}

	_, lockErr := m.Lock()
	_, writeErr := rw.Lock()
	_, readErr := rw.RLock()
	_, _, tryErr := rw.TryLock()
	for _, err := range []error{lockErr, writeErr, readErr, tryErr, m.Unlock(), rw.Unlock(), rw.RUnlock(), s.Send(t.Context(), nil), s.Close()} {
		is(t, err, ErrClosed)
	}
	const marker = 0x0123456789abcdef // which no later mapping has there
	if x.Add(marker) != marker {
		t.Error("the counter is not private zeros")
	}
	memory, at := must(os.Open("/proc/self/mem")), int64(uintptr(unsafe.Pointer(x.v)))
	defer memory.Close()
	isThere := func() bool {
		var word [8]byte
		_, err := memory.ReadAt(word[:], at)
		return err == nil && binary.NativeEndian.Uint64(word[:]) == marker
	}
	if !isThere() {
		t.Skip("memory cannot be read through /proc, as under an emulator")
	}
	runtime.KeepAlive(x)
	testkit.Eventually(t, "the page of the locks and the counter is unmapped", func() bool {
		runtime.GC()
		return !isThere()
	})
	data[99] = 1
	runtime.KeepAlive(r)
}

func TestPastTheLimitOnPiecesARegionIsKeptWhole(t *testing.T) {
	defer func(most int64) { mostPieces = most }(mostPieces)
	mostPieces = 0
	r := must(Open(tempPath(t), 1<<20))
	must(r.Bytes("b", 1))
	start := uintptr(unsafe.Pointer(&r.mem[0]))
	if check(r.Close()); mappedPages(t, start, 1<<20)*os.Getpagesize() != 1<<20 {
		t.Error("it was split")
	}
}

func TestSpans(t *testing.T) {
	page := os.Getpagesize()
	size := 9*page + align
	kept := pagesOf([]span{{9 * page, size}, {page + 1, page + 2}, {2 * page, 3*page + 1}, {6 * page, 6 * page}}, size)
	if want := []span{{page, 4 * page}, {9 * page, size}}; !slices.Equal(kept, want) {
		t.Errorf("%v are kept; want %v", kept, want)
	}
	if got, want := subtract([]span{{0, size}}, kept), []span{{0, page}, {4 * page, 9 * page}}; !slices.Equal(got, want) {
		t.Errorf("%v are unmapped; want %v", got, want)
	}
}

// Each keeps its own page, when all else is unreachable.
func TestLateCallsAfterACollection(t *testing.T) {
	for _, open := range []func(*Region) func(){
		func(r *Region) func() { m := must(r.Mutex("x")); return func() { is(t, m.Unlock(), ErrClosed) } },
		func(r *Region) func() { m := must(r.RWMutex("x")); return func() { is(t, m.RUnlock(), ErrClosed) } },
		func(r *Region) func() { x := must(r.Uint64("x")); return func() { x.Add(1) } },
	} {
		r := must(Open(tempPath(t), 1<<20))
		late := open(r)
		check(r.Close())
		for range 5 {
			runtime.GC()
			time.Sleep(time.Millisecond) // for the cleanups
		}
		late()
	}
}
