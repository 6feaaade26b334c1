package main

import (
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
	tidwall "github.com/tidwall/wal"
)

// A pebbleLog is Pebble's record.LogWriter as Pebble itself drives it: on a preallocating file,
// with a mutex round the append and the wait for the sync outside it.
type pebbleLog struct {
	mu sync.Mutex
	w  *record.LogWriter
}

func openPebble(dir string) (anyLog, error) {
	f, err := vfs.Default.Create(filepath.Join(dir, "000001.log"), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	const memTable = 64 << 20 // CockroachDB's. Pebble preallocates a tenth more.
	f = vfs.NewSyncingFile(f, vfs.SyncingFileOptions{PreallocateSize: memTable + memTable/10})
	return &pebbleLog{w: record.NewLogWriter(f, 1, record.LogWriterConfig{WriteWALSyncOffsets: func() bool { return false }})}, nil
}

func (l *pebbleLog) writer(flushEach bool) func([]byte) error {
	if !flushEach {
		return func(payload []byte) error {
			l.mu.Lock()
			_, err := l.w.WriteRecord(payload)
			l.mu.Unlock()
			return err
		}
	}
	var synced sync.WaitGroup
	var syncErr error
	return func(payload []byte) error {
		synced.Add(1)
		l.mu.Lock()
		_, err := l.w.SyncRecord(payload, &synced, &syncErr)
		l.mu.Unlock()
		if err != nil {
			return err
		}
		synced.Wait()
		return syncErr
	}
}

func (l *pebbleLog) sync() error  { return l.writer(true)(nil) }
func (l *pebbleLog) close() error { return l.w.Close() }

// A tidwallLog needs its indexes in order, so its writers take turns. It syncs outside
// their mutex, which lets one sync carry the records of several.
type tidwallLog struct {
	mu   sync.Mutex
	log  *tidwall.Log
	last uint64
}

func openTidwall(dir string) (anyLog, error) {
	log, err := tidwall.Open(dir, &tidwall.Options{NoSync: true})
	return &tidwallLog{log: log}, err
}

func (l *tidwallLog) writer(flushEach bool) func([]byte) error {
	return func(payload []byte) error {
		l.mu.Lock()
		l.last++
		err := l.log.Write(l.last, payload)
		l.mu.Unlock()
		if err == nil && flushEach {
			return l.log.Sync()
		}
		return err
	}
}

func (l *tidwallLog) sync() error  { return l.log.Sync() }
func (l *tidwallLog) close() error { return l.log.Close() }
