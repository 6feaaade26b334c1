package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sync"
)

// A View is a log that is only read. It holds no lock and no file, and a writer may be at work beside it.
//
// The writer syncs before it raises the mark, and says that the log begins later before it removes a
// segment. So a View reads the control file first, and once more before it believes in any damage.
type View struct {
	*Files
	mu   sync.Mutex
	mark uint64 // the highest seen
}

// OpenView reads every record, and returns ErrCorrupt where Open would.
func OpenView(folder Folder) (*View, error) {
	for {
		s, err := makeSurvey(folder, MinSegment)
		if errors.Is(err, errNoLog) {
			return nil, &fs.PathError{Op: "open", Path: folder.Path(controlName), Err: fs.ErrNotExist}
		} else if err != nil {
			return nil, err
		}
		v := &View{Files: s.Files, mark: s.control.synced}
		if s.refusal() == nil {
			return v, nil
		}
		now, err := readControl(folder)
		overtaken := err == nil && (s.lostControl != nil || now.identity != s.identity || now.first > s.tail.next)
		if !overtaken {
			return nil, s.refusal()
		}
	}
}

// Mark returns the synced mark, and brings Oldest up to date. With an error it returns the last that was known.
func (v *View) Mark() (uint64, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now, err := readControl(v.folder)
	if err != nil {
		return v.mark, missingControl(v.folder, err)
	}
	// A copy that is being written reads as damaged, and the others may lag.
	lowered := now.synced < v.mark && now.whole == len(firstSector)
	if now.identity != v.identity || lowered {
		return v.mark, fmt.Errorf("%s has been repaired or replaced since the log was opened", v.folder.Path(controlName))
	}
	if now.first > v.Oldest() {
		v.setOldest(now.block)
	}
	v.mark = max(v.mark, now.synced)
	return v.mark, nil
}

// End returns the end of the last whole record, synced or not. With an error it returns an earlier position.
func (v *View) End() (uint64, error) {
	mark, err := v.Mark()
	if err != nil {
		return mark, err
	}
	bases, err := listSegments(v.folder)
	if err != nil || len(bases) == 0 {
		return mark, err
	}
	r := v.NewReader(mark, math.MaxInt64)
	defer r.Close()
	r.discard = true
	// A fast writer could keep ahead for ever, so its later segments do not count.
	for err == nil && v.base(r.End) <= bases[len(bases)-1] {
		err = r.Next()
	}
	if err != nil && !isDamage(err) {
		return r.End, err
	}
	mark, err = v.Mark() // the damage may be a truncation
	return max(r.End, mark), err
}
