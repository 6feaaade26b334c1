package store

import (
	"errors"
	"io/fs"
	"sync"
	"time"
)

// The control file says where the log begins, and how far it is known to be synced.
//
// Its first sector has three copies of that, and the highest valid values count. The last of them is
// rewritten after every flush, and synced soon after, so a power cut may garble the whole sector at
// any time. Only then does the spare count. The two are never dirty together, and are so far
// apart that not even pages of 64 KiB write them back together.
const (
	lazyCopy          = 1024
	spareCopy         = 64 << 10
	spareCopyVersion1 = 4096
)

// markDelay is how long the mark on the disk may lag. Even a spinning disk then spends only a fifth of its time on the mark.
const markDelay = 50 * time.Millisecond

var (
	firstSector = []int64{0, 512, lazyCopy}
	spareSector = []int64{spareCopy}
)

// A reading is what the control file said.
type reading struct {
	block
	whole int // copies in the first sector
}

func (r reading) fromSpare() bool { return r.whole == 0 }

// readControl returns a *damage if the file has no valid copy, and fs.ErrNotExist if there is no file.
func readControl(folder Folder) (r reading, err error) {
	f, err := folder.Open(controlName)
	if err != nil {
		return r, err
	}
	defer f.Close()
	path := folder.Path(controlName)
	var firstDamage error
	for _, offset := range firstSector {
		b, err := readBlock(f, path, offset, controlMagic)
		switch {
		case err == nil:
			r.merge(b)
		case !isDamage(err):
			return r, err
		case firstDamage == nil:
			firstDamage = err
		}
	}
	if r.whole == 0 {
		r.block, err = readBlock(f, path, spareCopy, controlMagic)
		if isDamage(err) {
			r.block, err = readBlock(f, path, spareCopyVersion1, controlMagic)
		}
		if isDamage(err) {
			return r, firstDamage
		}
	}
	r.third = max(r.synced(), r.first)
	return r, err
}

func (r *reading) merge(b block) {
	synced := max(r.synced(), b.synced())
	if b.first > r.first || b.first == r.first && b.synced() >= r.synced() {
		r.block = b
	}
	r.third = synced
	r.whole++
}

// A control is a writer's control file.
type control struct {
	folder Folder
	file   File

	// The OS reports a failure to only one sync, so they take turns. This is taken before mu.
	syncMu sync.Mutex

	mu      sync.Mutex
	state   block
	syncDue bool  // the mark has risen since the last sync began, and syncMark will run
	err     error // of syncMark, or fs.ErrClosed
}

// createControl replaces the control file, if there is one, in one step.
func createControl(folder Folder, state block) (*control, error) {
	c := &control{folder: folder, state: state}
	err := replaceFile(folder, controlName, func(f File) error {
		c.file = f
		return c.write(firstSector, spareSector)
	})
	if err != nil {
		return nil, err
	}
	if c.file, err = folder.Edit(controlName); err != nil {
		return nil, err
	}
	return c, nil
}

// rewriteControl opens the control file and writes every copy. The sector that
// was read goes last, since until then it may be the only good one.
func rewriteControl(folder Folder, found reading, state block) (*control, error) {
	f, err := folder.Edit(controlName)
	if err != nil {
		return nil, err
	}
	order := [][]int64{spareSector, firstSector}
	if found.fromSpare() {
		order = [][]int64{firstSector, spareSector}
	}
	c := &control{folder: folder, file: f, state: state}
	err = f.Sync() // a writer that was killed may have left a sector dirty
	if err == nil {
		err = c.write(order...)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return c, nil
}

// write writes and syncs one sector after another.
func (c *control) write(sectors ...[]int64) error {
	data := c.state.encode(controlMagic)
	for _, sector := range sectors {
		for _, offset := range sector {
			if _, err := c.file.WriteAt(data, offset); err != nil {
				return err
			}
		}
		if err := c.file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// raiseMark says that the log is synced up to a position. A mark that lags is still
// true, so nobody waits for it to be durable. But damage past it may pass for a torn tail.
func (c *control) raiseMark(synced uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	c.state.third = synced
	if !c.syncDue {
		c.syncDue = true
		c.folder.Later(markDelay, c.syncMark)
	}
	_, err := c.file.WriteAt(c.state.encode(controlMagic), lazyCopy)
	return err
}

func (c *control) syncMark() {
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	c.mu.Lock()
	err := c.err
	c.syncDue = false
	c.mu.Unlock()
	if err == nil {
		err = c.file.Sync()
	}
	c.mu.Lock()
	c.err = err
	c.mu.Unlock()
}

// save makes every copy current and durable. If oldest is not nil, it is the log's new beginning.
func (c *control) save(oldest *cursor) error {
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	if oldest != nil {
		c.state.first, c.state.second = oldest.next, oldest.last
	}
	return c.write(firstSector, spareSector)
}

func (c *control) close() error {
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = fs.ErrClosed
	return c.file.Close()
}

func missingControl(folder Folder, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &damage{folder.Path(controlName), 0, "the control file is missing"}
	}
	return err
}
