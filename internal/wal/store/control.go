package store

import (
	"errors"
	"io/fs"
	"sync"
)

// The control file says where the log begins, and how far it is known to be synced.
//
// Its first sector has three copies of that, and the highest valid values count. The last of
// them is rewritten after every flush without a sync, so a power cut may garble the whole
// sector at any time. Only then does the spare count, which has a sector of its own. The two
// sectors are never dirty together.
//
// The first release wrote no spare, and leaves one as it is. That is why a spare does not count
// beside the first sector: it may be stale.
const (
	lazyCopy  = 1024
	spareCopy = 4096
)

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
			return r, firstDamage
		}
	}
	r.synced = max(r.synced, r.first)
	return r, err
}

func (r *reading) merge(b block) {
	synced := max(r.synced, b.synced)
	if b.first >= r.first {
		r.block = b
	}
	r.synced = synced
	r.whole++
}

// A control is a writer's control file.
type control struct {
	mu    sync.Mutex
	file  File
	state block
}

// createControl replaces the control file, if there is one, in one step.
func createControl(folder Folder, state block) (*control, error) {
	c := &control{state: state}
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
	c := &control{file: f, state: state}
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

// raiseMark says that the log is synced up to a position. A mark that lags is
// still true, so this need not be durable.
func (c *control) raiseMark(synced uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.synced = synced
	_, err := c.file.WriteAt(c.state.encode(controlMagic), lazyCopy)
	return err
}

// save makes every copy current and durable.
func (c *control) save() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.write(firstSector, spareSector)
}

// saveOldest is save, with a new beginning.
func (c *control) saveOldest(oldest cursor) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.first, c.state.second = oldest.next, oldest.last
	return c.write(firstSector, spareSector)
}

func missingControl(folder Folder, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &damage{folder.Path(controlName), 0, "the control file is missing"}
	}
	return err
}
