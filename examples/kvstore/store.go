package main

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/wal"
)

// A checkpoint is the data as of a position in the log.
type checkpoint struct {
	Upto wal.LSN
	Data map[string]string
}

// A Store is a durable map. Its state is the last checkpoint and the records after it.
type Store struct {
	path string // of the checkpoint
	log  *wal.Log

	mu lwlock.RWMutex
	checkpoint

	checkpointing sync.Mutex
}

// Open recovers the store in dir, or creates it.
func Open(dir string, o wal.Options) (*Store, error) {
	log, err := wal.Open(dir, o) // first, since it keeps other processes out
	if err != nil {
		return nil, err
	}
	s := &Store{path: filepath.Join(dir, "checkpoint"), log: log}
	if err := s.recover(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return s, nil
}

func (s *Store) recover() error {
	s.Data = map[string]string{}
	saved, err := os.ReadFile(s.path)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(saved)).Decode(&s.checkpoint)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the checkpoint: %w", err)
	}
	for r, err := range s.log.Records(s.Upto) {
		if err != nil {
			return err
		}
		if s.Upto == 0 && r.Prev != 0 {
			return errors.New("the log was truncated, and its checkpoint is missing")
		}
		keyLen, n := binary.Uvarint(r.Payload)
		if n <= 0 || keyLen > uint64(len(r.Payload)-n) {
			return fmt.Errorf("the record at %d is not this program's", r.Start)
		}
		s.Data[string(r.Payload[n:][:keyLen])], s.Upto = string(r.Payload[n:][keyLen:]), r.End
	}
	return nil
}

// Put returns once the change is durable.
func (s *Store) Put(key, value string) error {
	record := append(binary.AppendUvarint(nil, uint64(len(key))), key+value...)
	// The lock gives the map and the log one order. The flush is outside it, so
	// that many Puts share a sync.
	s.mu.Lock()
	end, err := s.log.Append(record)
	if err == nil {
		s.Data[key], s.Upto = value, end
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.log.Flush(end)
}

// Get never returns a value that a crash could take back.
func (s *Store) Get(key string) (value string, ok bool, err error) {
	s.mu.RLock()
	value, ok = s.Data[key]
	upto := s.Upto
	s.mu.RUnlock()
	return value, ok, s.log.Flush(upto)
}

// Checkpoint saves the data, and then drops the records that it covers.
func (s *Store) Checkpoint() error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.mu.RLock()
	c := checkpoint{s.Upto, maps.Clone(s.Data)}
	s.mu.RUnlock()
	// The log first: a checkpoint must never point past its end.
	if err := s.log.Flush(c.Upto); err != nil {
		return err
	}
	f, err := os.Create(s.path + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(f).Encode(c), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), s.path); err != nil {
		return err
	}
	if runtime.GOOS != "windows" { // which cannot sync a folder
		dir, err := os.Open(filepath.Dir(s.path))
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return s.log.Truncate(c.Upto)
}

// Close releases the store.
func (s *Store) Close() error { return s.log.Close() }
