package store

import (
	"fmt"
	"slices"
)

// A gap is the positions that a repair gave up. Records may have been read there, so none is ever put
// there again. The stream goes on from the cut at the start of a later segment, whose header says where the cut was.
type gap struct{ cut, resume uint64 }

// gaps are in order, and do not overlap. One may begin where the last ends.
type gaps []gap

// findGaps reads them off a log's segments, which are in order. A segment within a later gap does not count.
func (f *Files) findGaps(segments []segmentFile) (found gaps) {
	for _, s := range slices.Backward(segments) {
		g := gap{s.header.third, s.base}
		if f.isOurs(s) && g.cut != 0 && g.cut < g.resume && (len(found) == 0 || g.resume <= found[len(found)-1].cut) {
			found = append(found, g)
		}
	}
	slices.Reverse(found)
	return found
}

// skip returns the first position from pos on that is in no gap.
func (gs gaps) skip(pos uint64) uint64 {
	for _, g := range gs {
		if g.cut <= pos && pos < g.resume {
			pos = g.resume
		}
	}
	return pos
}

// around returns the gap that pos is strictly within. A reader that is at a cut has seen nothing that was cut off.
func (gs gaps) around(pos uint64) (gap, bool) {
	for _, g := range gs {
		if g.cut < pos && pos < g.resume {
			return g, true
		}
	}
	return gap{}, false
}

// endAt reports whether a gap ends at pos, where there is then a segment, even an empty one.
func (gs gaps) endAt(pos uint64) bool {
	return slices.ContainsFunc(gs, func(g gap) bool { return g.resume == pos })
}

// stamp changes with each repair.
func (g gap) stamp() uint32 { return uint32(g.resume/MinSegment) ^ uint32(g.resume/MinSegment>>32) }

// CheckNotCut returns ErrRewound if a repair has cut off what came before pos.
func (f *Files) CheckNotCut(pos uint64) error {
	if g, ok := f.gaps().around(pos); ok {
		return fmt.Errorf("%w: a repair cut it at position %d, before %d, and it goes on at %d", ErrRewound, g.cut, pos, g.resume)
	}
	return nil
}
