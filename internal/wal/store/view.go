package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// A View is a log that is only read. It holds no lock, and a writer may be at work beside it.
//
// The writer syncs before it raises the mark, says that the log begins later before it removes a segment, and makes
// a gap before it clears that out. So a View reads the control file first, and looks again before it believes in any damage.
type View struct {
	*Files
	mu   sync.Mutex
	mark uint64 // the highest seen

	lastGap  atomic.Uint32          // the control file's, when the gaps were last read
	control  atomic.Pointer[handle] // for Read, until the next sweep
	sweepDue atomic.Bool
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
		if s.refusal() == nil {
			v := &View{Files: s.Files, mark: s.control.synced()}
			v.lastGap.Store(s.control.lastGap)
			return v, nil
		}
		now, err := readControl(folder)
		repaired := s.lostControl != nil || now.identity != s.identity || now.lastGap != s.control.lastGap
		if overtaken := err == nil && (repaired || now.first > s.tail.next); !overtaken {
			return nil, s.refusal()
		}
	}
}

// Mark returns the synced mark, and brings Oldest and the gaps up to date. With an error it returns the last that was known.
func (v *View) Mark() (uint64, error) { return v.refresh(false) }

// Recheck is Mark for one who has met damage. It also finds the gap of a repair that is under way.
func (v *View) Recheck() (uint64, error) { return v.refresh(true) }

func (v *View) refresh(thorough bool) (uint64, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now, err := readControl(v.folder)
	if err != nil {
		return v.mark, missingControl(v.folder, err)
	}
	// A copy that is being written reads as damaged, and the others may lag.
	lowered := now.synced() < v.mark && now.whole == len(firstSector)
	if now.identity != v.identity || lowered {
		return v.mark, fmt.Errorf("%w: %s has been replaced since the log was opened", ErrRewound, v.folder.Path(controlName))
	}
	if thorough || now.lastGap != v.lastGap.Load() {
		if err := v.readGaps(); err != nil {
			return v.mark, err
		}
		v.lastGap.Store(now.lastGap)
	}
	if now.first > v.Oldest() {
		v.setOldest(now.block)
		v.handles.dropBelow(v.base(now.first))
	}
	v.mark = max(v.mark, now.synced())
	return v.mark, nil
}

func (v *View) readGaps() error {
	segments, err := readHeaders(v.folder)
	if err == nil {
		v.setGaps(v.findGaps(segments))
		v.handles.dropBelow(lastPosition)
	}
	return err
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

// Nobody tells a View when a file is deleted or replaced. So this often it closes the control file that
// Read keeps open, and if there has been no Read since the last time, the segments too.
const sweepGap = 50 * time.Millisecond

var blockBuffers = sync.Pool{New: func() any { return new([blockSize]byte) }}

// Read returns the record at pos, synced or not, or io.EOF if the log ends before it.
func (v *View) Read(pos uint64, buf []byte) (Record, error) {
	defer v.sweepLater()
	if err := v.glance(); err != nil {
		return Record{}, err
	}
	r, err := v.readAt(pos, buf)
	if isDamage(err) {
		r, err = v.readAgain(pos, buf)
	}
	return r, err
}

func (v *View) readAt(pos uint64, buf []byte) (Record, error) {
	pos, err := v.Resume(pos)
	if err != nil {
		return Record{}, err
	}
	return v.ReadOne(pos, math.MaxInt64, buf)
}

// readAgain tells damage from the end of the log, and from what a writer has done meanwhile.
func (v *View) readAgain(pos uint64, buf []byte) (Record, error) {
	mark, err := v.Mark()
	if err != nil {
		return Record{}, err
	}
	switch r, err := v.readAt(pos, buf); {
	case !isDamage(err):
		return r, err
	case r.End >= mark:
		return Record{}, io.EOF
	}
	if _, err := v.Recheck(); err != nil {
		return Record{}, err
	}
	return v.readAt(pos, buf)
}

// glance brings Oldest and the gaps up to date, as Mark does, but mostly with one system call.
func (v *View) glance() error {
	h := v.control.Load()
	if h == nil {
		f, err := v.folder.Open(controlName)
		if err != nil {
			return missingControl(v.folder, err)
		}
		h = &handle{File: f}
		replace(&v.control, h)
	}
	data, _ := blockBuffers.Get().(*[blockSize]byte)
	defer blockBuffers.Put(data)
	_, err := h.ReadAt(data[:], 0)
	b, ok := decodeBlock(data[:], controlMagic)
	if err == nil && ok && b.identity == v.identity && b.first == v.Oldest() && b.lastGap == v.lastGap.Load() {
		return nil
	}
	_, err = v.Mark()
	return err
}

func (v *View) sweepLater() {
	if !v.sweepDue.Load() && !v.sweepDue.Swap(true) {
		v.folder.Later(sweepGap, v.sweep)
	}
}

func (v *View) sweep() {
	v.sweepDue.Store(false) // first: a Read looks at it after it has opened its files
	if v.control.Load() == nil {
		v.handles.dropBelow(lastPosition)
		return
	}
	replace(&v.control, nil)
	v.sweepLater()
}

// Close closes the files that Read keeps open.
func (v *View) Close() {
	replace(&v.control, nil)
	v.handles.dropBelow(lastPosition)
}
