package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// This is step 3 of a recovery. It deletes only what it knows: zeros, and a plain torn tail. Anything else might be
// someone's data, and is set aside under a name with ".damaged" in it.

// clearForeign goes first, so that other logs' segments never come to outnumber ours.
func (r *recovery) clearForeign() error {
	if r.foreign == nil {
		return nil
	}
	err := r.eachSegment(r.isForeign, r.setAside)
	r.segments = slices.DeleteFunc(r.segments, r.isForeign)
	return err
}

// clearAway leaves, of the files that are named as segments, only this log's, and nothing in a gap or past the tail.
func (r *recovery) clearAway() error {
	if len(r.gaps()) > 0 { // a recovery that was interrupted may have made one that is not durable
		if err := r.folder.Sync(); err != nil {
			return err
		}
	}
	return r.eachSegment(func(segmentFile) bool { return true }, r.clearSegment)
}

// eachSegment changes the chosen files, from the last to the first, and syncs the folder.
func (r *recovery) eachSegment(chosen func(segmentFile) bool, change func(segmentFile) error) error {
	for _, f := range slices.Backward(r.segments) {
		if !chosen(f) {
			continue
		}
		if err := change(f); err != nil {
			return err
		}
	}
	return r.folder.Sync()
}

func (r *recovery) clearSegment(f segmentFile) error {
	name, end := segmentName(f.base), r.tail.next
	_, inGap := r.gaps().around(f.base)
	isOld := f.base < r.base(r.Oldest())
	switch {
	case !r.isOurs(f) || inGap:
		return r.setAsideUnlessZeros(f)
	case f.base >= end && !r.gaps().endAt(f.base):
		return r.folder.Remove(name) // a plain torn tail
	case isOld && (r.refusal() != nil || r.control.fromSpare()): // and so it is not sure that a truncation left it
		return r.setAside(f)
	case f.base == r.base(end):
		return r.shorten(name, r.offset(end))
	}
	for _, g := range r.gaps() {
		if f.base == r.base(g.cut) {
			return r.shortenAtCut(g.cut)
		}
	}
	return nil
}

func (r *recovery) shortenAtCut(cut uint64) error {
	if err := r.keepRest(cut); err != nil { // someone may have put the old file back
		return err
	}
	return r.shorten(segmentName(r.base(cut)), r.offset(cut))
}

func (r *recovery) setAsideUnlessZeros(f segmentFile) error {
	used, err := usedSize(r.folder, segmentName(f.base), 0)
	if err != nil {
		return err
	}
	if used == 0 {
		return r.folder.Remove(segmentName(f.base))
	}
	return r.setAside(f)
}

// shorten erases a segment from an offset on, durably. Otherwise a whole record
// from beyond a hole could come to follow the new ones.
func (r *recovery) shorten(name string, length int64) error {
	f, err := r.folder.Edit(name)
	if err != nil {
		return err
	}
	err = f.Truncate(length)
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// usedSize returns the offset after a file's last byte that is not zero, or from if that is later.
func usedSize(folder Folder, name string, from int64) (int64, error) {
	f, err := folder.Open(name)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	end, err := f.Size()
	if err != nil {
		return 0, err
	}
	size := min(windowSize, max(0, end-from))
	window := make([]byte, size)
	for ; end > from; end -= size {
		start := max(from, end-size)
		data := window[:end-start]
		if _, err := f.ReadAt(data, start); err != nil {
			return 0, err
		}
		if !bytes.Equal(data, zeros[:len(data)]) { // much faster than trimming
			return start + int64(len(bytes.TrimRight(data, "\x00"))), nil
		}
	}
	return from, nil
}

func (r *recovery) chooseSuffix() error {
	names, err := r.folder.List()
	for stamp := clock.Now().UnixNano(); ; stamp++ {
		r.suffix = fmt.Sprintf(".damaged-%x", stamp)
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, r.suffix) }) {
			return err
		}
	}
}

func (r *recovery) setAside(f segmentFile) error {
	return r.folder.Rename(segmentName(f.base), segmentName(f.base)+r.suffix)
}

// keepCopy sets a file aside, durably, and leaves it in its place too. The zeros at its end take no space.
func (r *recovery) keepCopy(name string) error {
	used, err := usedSize(r.folder, name, 0)
	if err != nil {
		return err
	}
	from, err := r.folder.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	size, err := from.Size()
	if err != nil {
		return err
	}
	err = replaceFile(r.folder, name+r.suffix, func(to File) error {
		if _, err := io.Copy(io.NewOffsetWriter(to, 0), io.NewSectionReader(from, 0, used)); err != nil {
			return err
		}
		return errors.Join(to.Truncate(size), to.Sync())
	})
	if err != nil {
		return fmt.Errorf("keeping a copy of %s, before it is cut: %w", r.folder.Path(name), err)
	}
	return nil
}
