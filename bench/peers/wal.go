package main

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/wal/buffer"
	"github.com/spinwright/spinwright/internal/wal/record"
	"github.com/spinwright/spinwright/wal"
)

// An anyLog is a new log on real files, in the folder for temporary files.
type anyLog interface {
	// writer returns one goroutine's way to append a record, and to flush it if asked.
	writer(flushEach bool) func(payload []byte) error
	sync() error
	close() error
}

type ourLog struct{ log *wal.Log }

func openOurs(dir string) (anyLog, error) {
	log, err := wal.Open(dir, wal.Options{})
	return ourLog{log}, err
}

func (l ourLog) writer(flushEach bool) func([]byte) error {
	return func(payload []byte) error {
		end, err := l.log.Append(payload)
		if err == nil && flushEach {
			return l.log.Flush(end)
		}
		return err
	}
}

func (l ourLog) sync() error  { return l.log.Flush(l.log.End()) }
func (l ourLog) close() error { return l.log.Close() }

// A bufioLog is a sync.Mutex round a bufio.Writer. It computes its checksums outside the lock, and so has no links.
type bufioLog struct {
	mu   sync.Mutex
	file *os.File
	out  *bufio.Writer
}

func openBufio(dir string) (anyLog, error) {
	f, err := os.Create(filepath.Join(dir, "log"))
	return &bufioLog{file: f, out: bufio.NewWriterSize(f, buffer.DefaultRing)}, err
}

func (l *bufioLog) writer(flushEach bool) func([]byte) error {
	header := new(record.Header)
	return func(payload []byte) error {
		header.Fill(0, uint32(len(payload)), record.Sum(0, payload))
		l.mu.Lock()
		_, _ = l.out.Write(header[:]) // a bufio.Writer keeps its error
		_, err := l.out.Write(payload)
		if err == nil && flushEach {
			err = l.sync()
		}
		l.mu.Unlock()
		return err
	}
}

func (l *bufioLog) sync() error  { return errors.Join(l.out.Flush(), l.file.Sync()) }
func (l *bufioLog) close() error { return l.file.Close() }

// logSlice is long enough for every load to fill several buffers, or to make hundreds of syncs.
const logSlice = 100 * time.Millisecond

// logVariant counts the time until all that was appended is durable, but not that to open and close the log.
func logVariant(name string, open func(dir string) (anyLog, error), flushEach bool) runner.Variant {
	return runner.Variant{Name: name, Sample: func(c harness.Setup) (harness.Sample, error) {
		dir := must(os.MkdirTemp(scratch, "log"))
		defer removeDurably(dir)
		log := must(open(dir))
		payload := make([]byte, c.Param())
		for i := range payload {
			payload[i] = byte(i) | 1 // some disks skip zeros
		}
		var lastSync time.Duration
		c.MinSlice = logSlice
		s, err := harness.Measure(c, harness.Trial{
			Loop: func(w *harness.Worker) {
				write := log.writer(flushEach)
				for i := 0; w.More(i); i++ {
					check(write(payload))
				}
			},
			Check: func(uint64) error {
				began := time.Now()
				err := log.sync()
				lastSync = time.Since(began)
				return errors.Join(err, log.close())
			},
		})
		if err == nil && !flushEach {
			s.NsPerOp += float64(lastSync) / float64(s.Ops)
		}
		return s, err
	}}
}

// removeDurably leaves the file system no work for the next sample.
func removeDurably(dir string) {
	check(os.RemoveAll(dir))
	syscall.Sync()
}

func logRace(name, about string, flushEach bool, workers []int, sizes ...string) race {
	r := question(name, about, harness.Goroutine, workers, noWork,
		logVariant("wal", openOurs, flushEach), logVariant("pebble", openPebble, flushEach),
		logVariant("tidwall", openTidwall, flushEach), logVariant("mutex-bufio", openBufio, flushEach),
	).with(sizes...)
	r.Setup = 3 * logSlice // the last sync can take twice the slice
	return r
}

func walRaces() []race {
	return []race{
		logRace("commit", "appending, with a flush for each record", true, []int{1, 8, 64}, "size=128", "size=4096"),
		logRace("wal", "appending, with one sync at the end", false, []int{1, 8, 64}, "size=16", "size=128", "size=4096", "size=65536"),
	}
}
