package store

import (
	"math/rand/v2"
	"slices"
)

// This is step 2 of a recovery: where the log is cut, and where it goes on.

// rewind makes a gap at the tail, if records may have been flushed past it.
func (r *recovery) rewind() error {
	holdsRecord, err := r.measureCut()
	beforeAGap := slices.ContainsFunc(r.gaps(), func(g gap) bool { return g.resume > r.tail.next })
	markIsUnsure := r.lostControl != nil || r.control.fromSpare() && r.cut > 0
	if isPlain := r.corrupt == nil && !holdsRecord && !beforeAGap && !markIsUnsure; err != nil || isPlain {
		return err
	}
	g := gap{r.tail.next, r.unusedBase()}
	// Any other file with the name of the tail's segment is set aside whole.
	if slices.ContainsFunc(r.segments, func(f segmentFile) bool { return f.base == r.base(g.cut) && r.isOurs(f) }) {
		if err := r.keepRest(g.cut); err != nil {
			return err
		}
	}
	err = replaceFile(r.folder, segmentName(g.resume), func(f File) error {
		header := block{identity: r.identity, first: g.resume, second: g.resume, third: g.cut}
		if _, err := f.WriteAt(header.encode(segmentMagic), 0); err != nil {
			return err
		}
		return f.Sync()
	})
	r.setGaps(append(slices.DeleteFunc(r.gaps(), func(old gap) bool { return old.resume > g.cut }), g))
	r.tail.next = g.resume
	return err
}

// measureCut counts what is past the tail, and reports whether a record is among it.
func (r *recovery) measureCut() (holdsRecord bool, err error) {
	for _, f := range r.segments {
		if f.base < r.base(r.tail.next) {
			continue
		}
		from := max(f.base, r.tail.next)
		offset := blockSize + int64(from-f.base)
		used, err := usedSize(r.folder, segmentName(f.base), offset)
		if err != nil {
			return false, err
		}
		r.cut += used - offset
		if !holdsRecord && used > offset && r.couldBeOurs(f) {
			if holdsRecord, err = (scrap{r.Files}).holdsRecord(from, from+uint64(used-offset), r.tail.last); err != nil {
				return false, err
			}
		}
	}
	return holdsRecord, nil
}

// couldBeOurs is false for a stray file whose name no segment of this log can have had.
func (r *recovery) couldBeOurs(f segmentFile) bool {
	return r.isOurs(f) || f.base%r.segmentSize == 0 && f.base < lastPosition/2
}

// unusedBase returns the start of a segment that is past every position that was ever flushed.
func (r *recovery) unusedBase() uint64 {
	// The first flush in a segment makes the mark durable, so none went past the mark's segment.
	highest := max(r.control.synced(), r.tail.next)
	for _, f := range r.segments {
		if r.couldBeOurs(f) {
			highest = max(highest, f.base)
		}
	}
	if r.lostControl != nil {
		// Then any number of segments may be lost too, and an earlier gap with them. So go further than a
		// disk holds, and not to the same place twice.
		const far = 1 << 44
		highest += far + rand.Uint64N(far)
	}
	// A whole segment is left out, so that no reader in the gap seems to be just before a switch.
	return r.base(highest) + 2*r.segmentSize
}

// keepRest copies a segment aside, once, if it has anything from pos on.
func (r *recovery) keepRest(pos uint64) error {
	name := segmentName(r.base(pos))
	used, err := usedSize(r.folder, name, r.offset(pos))
	if err != nil || used == r.offset(pos) || slices.Contains(r.copied, name) {
		return err
	}
	r.copied = append(r.copied, name)
	return r.keepCopy(name)
}
