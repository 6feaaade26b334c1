//go:build unix

package shm

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (f *regionFile) mapAll(size uint64) ([]byte, error) {
	if size > math.MaxInt {
		return nil, fmt.Errorf("the region's %d bytes do not fit in the address space", size)
	}
	p, err := unix.MmapPtr(int(f.Fd()), 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping: %w", err)
	}
	return unsafe.Slice((*byte)(p), size), nil
}

func unmap(mem []byte) { _ = unix.MunmapPtr(unsafe.Pointer(&mem[0]), uintptr(len(mem))) } // if it fails, the range stays

// replaceWithZeros replaces a mapping with zeros, in one step.
func replaceWithZeros(mem []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&mem[0]), uintptr(len(mem)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANON|noReserve)
	return err
}

// Linux lets a process have 65,530 mappings, and Go's runtime dies when it can get no more. Each piece that is
// kept is one, whereas whole regions that lie side by side count as one. So past a quarter of that, regions are kept whole.
var (
	mostPieces int64 = 16_000
	pieces     atomic.Int64
)

// unmapExcept unmaps mem, but for the pages of some spans. Those of the anchored ones follow once the anchor is unreachable.
func unmapExcept(mem []byte, forGood, anchored []span, a *anchor) {
	whole := []span{{0, len(mem)}}
	forGood = pagesOf(forGood, len(mem))
	kept := pagesOf(slices.Concat(forGood, anchored), len(mem))
	if len(kept) > 0 && pieces.Load()+int64(len(kept)) > mostPieces {
		if kept = whole; len(forGood) > 0 {
			return
		}
	}
	pieces.Add(int64(len(kept)))
	for _, s := range subtract(whole, kept) {
		unmap(mem[s.start:s.end])
	}
	var later [][]byte
	for _, s := range subtract(kept, forGood) {
		later = append(later, mem[s.start:s.end])
	}
	if len(later) == 0 {
		return
	}
	freed := int64(len(kept) - len(forGood))
	runtime.AddCleanup(a, func(later [][]byte) {
		for _, piece := range later {
			unmap(piece)
		}
		pieces.Add(-freed)
	}, later)
}

// pagesOf returns the pages that the spans touch, in order, with neighbours joined.
func pagesOf(spans []span, size int) (pages []span) {
	page := os.Getpagesize()
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range spans {
		if s.len() == 0 {
			continue
		}
		s = span{s.start &^ (page - 1), s.end + min(-s.end&(page-1), size-s.end)}
		if last := len(pages) - 1; last >= 0 && s.start <= pages[last].end {
			pages[last].end = max(pages[last].end, s.end)
		} else {
			pages = append(pages, s)
		}
	}
	return pages
}

// subtract takes spans that are in order. Each of the holes is within one of the others.
func subtract(spans, holes []span) (left []span) {
	for _, s := range spans {
		for ; len(holes) > 0 && holes[0].end <= s.end; holes = holes[1:] {
			left = append(left, span{s.start, holes[0].start})
			s.start = holes[0].end
		}
		left = append(left, s)
	}
	return slices.DeleteFunc(left, func(s span) bool { return s.len() == 0 })
}
