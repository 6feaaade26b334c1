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

// clearAway leaves, of the files that are named as segments, only this log's, and nothing past its tail.
//
// It deletes only what it knows: zeros, and the torn tail of one of this log's segments.
// Anything else might be someone's data, and is set aside under a name with ".damaged" in it.
func (r *recovery) clearAway() (err error) {
	if r.suffix, err = unusedSuffix(r.folder); err != nil {
		return err
	}
	// Other logs' segments go first, so that they never come to outnumber ours.
	if r.foreign != nil {
		if err := r.eachSegment(r.isForeign, r.setAside); err != nil {
			return err
		}
	}
	notForeign := func(f segmentFile) bool { return !r.isForeign(f) }
	return r.eachSegment(notForeign, r.clearSegment)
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
	switch {
	case !r.isOurs(f) || f.base >= end:
		return r.dropSegment(f)
	case f.base < r.base(r.Oldest()) && r.careful:
		return r.setAside(f)
	case f.base == r.base(end):
		return r.shorten(name, r.offset(end))
	}
	return nil
}

func (r *recovery) dropSegment(f segmentFile) error {
	used, err := usedSize(r.folder, segmentName(f.base), 0)
	if err != nil {
		return err
	}
	if f.base >= r.base(r.tail.next) {
		r.cut += max(0, used-blockSize)
	}
	if used == 0 || r.isOurs(f) && !r.careful {
		return r.folder.Remove(segmentName(f.base))
	}
	return r.setAside(f)
}

// shorten erases a segment from an offset on, durably. Otherwise a whole record
// from beyond a hole could come to follow the new ones.
func (r *recovery) shorten(name string, length int64) error {
	used, err := usedSize(r.folder, name, length)
	if err != nil {
		return err
	}
	r.cut += used - length
	if r.careful && used > length {
		if err := r.keepCopy(name); err != nil {
			return err
		}
	}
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

func unusedSuffix(folder Folder) (string, error) {
	names, err := folder.List()
	for stamp := clock.Now().UnixNano(); ; stamp++ {
		suffix := fmt.Sprintf(".damaged-%x", stamp)
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, suffix) }) {
			return suffix, err
		}
	}
}

func (r *recovery) setAside(f segmentFile) error {
	return r.folder.Rename(segmentName(f.base), segmentName(f.base)+r.suffix)
}

// keepCopy sets a file aside, durably, and leaves it in its place too.
func (r *recovery) keepCopy(name string) error {
	from, err := r.folder.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	size, err := from.Size()
	if err != nil {
		return err
	}
	to, err := r.folder.Create(name + r.suffix)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.NewOffsetWriter(to, 0), io.NewSectionReader(from, 0, size))
	return errors.Join(err, to.Sync(), to.Close(), r.folder.Sync())
}
