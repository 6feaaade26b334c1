package store

import (
	"errors"
	"io"
	"io/fs"
	"time"
)

// A Folder is where a log keeps its files. Tests supply one that loses and tears writes.
type Folder interface {
	// Path names a file in messages.
	Path(name string) string
	// Lock keeps other writers out.
	Lock() (Lock, error)
	List() ([]string, error)
	// Open opens a file for reading, and Edit for writing too.
	Open(name string) (File, error)
	Edit(name string) (File, error)
	// Create makes an empty file, unless there is one with that name.
	Create(name string) (File, error)
	// Has reports whether a name still leads to a file that was opened for writing.
	Has(name string, f File) (bool, error)
	// Rename replaces any file that has the new name. It and Remove work on files that are open.
	Rename(from, to string) error
	Remove(name string) error
	// Sync makes creations, renames and removals durable.
	Sync() error
	// Background runs work that nobody waits for. Tests run it at once, so that a seed replays.
	Background(work func())
	// Later runs work in the background after a delay.
	Later(delay time.Duration, work func())
	// Close lets go of the folder. Files that are open stay so.
	Close() error
}

// A Lock is a writer's hold on a Folder.
type Lock interface {
	Unlock() error
	// Undo unlocks, and leaves the folder as it was before.
	Undo()
}

// A File is an open file in a Folder.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Allocate extends the file with zeros. After a failure some may have been added.
	Allocate(size int64) error
	// Sync makes the bytes and the size durable.
	Sync() error
}

func removeIfThere(folder Folder, name string) error {
	if err := folder.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// replaceFile makes a file that fill writes and syncs. After a crash the name has the old file or the new.
func replaceFile(folder Folder, name string, fill func(File) error) error {
	if err := removeIfThere(folder, temporaryName); err != nil {
		return err
	}
	f, err := folder.Create(temporaryName)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(f), f.Close()); err != nil {
		_ = folder.Remove(temporaryName) // the disk may be full; or else the next try removes it
		return err
	}
	if err := folder.Rename(temporaryName, name); err != nil {
		return err
	}
	return folder.Sync()
}
