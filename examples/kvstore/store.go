package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/wal"
)

// A Store is a durable map. Each key's value is in the last record for that key.
type Store struct {
	log *wal.Log

	mu    lwlock.RWMutex
	index map[string]wal.LSN // that record's start

	checkpointing sync.Mutex
}

// Open recovers the store in dir, or creates it.
func Open(dir string, o wal.Options) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, "checkpoint")); err == nil {
		return nil, fmt.Errorf("%s has a checkpoint file, with values that are not in the log", dir)
	}
	log, err := wal.Open(dir, o)
	if err != nil {
		return nil, err
	}
	s := &Store{log: log, index: map[string]wal.LSN{}}
	if err := s.recover(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return s, nil
}

func (s *Store) recover() error {
	for r, err := range s.log.Records(0) {
		if err != nil {
			return err
		}
		key, _, err := decode(r)
		if err != nil {
			return err
		}
		s.index[string(key)] = r.Start
	}
	return nil
}

func encode(key, value string) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(key))), key+value...)
}

func decode(r wal.Record) (key, value []byte, err error) {
	keyLen, n := binary.Uvarint(r.Payload)
	if n <= 0 || keyLen > uint64(len(r.Payload)-n) {
		return nil, nil, fmt.Errorf("the record at %d is not this program's", r.Start)
	}
	return r.Payload[n:][:keyLen], r.Payload[n:][keyLen:], nil
}

// Put returns once the change is durable.
func (s *Store) Put(key, value string) error {
	// The lock gives the index and the log one order. The flush is outside it, so that many Puts share a sync.
	s.mu.Lock()
	end, err := s.add(key, encode(key, value))
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.log.Flush(end)
}

// add is called with the lock.
func (s *Store) add(key string, payload []byte) (end wal.LSN, err error) {
	start, end, err := s.log.AppendRecord(payload)
	if err == nil {
		s.index[key] = start
	}
	return end, err
}

// Get never returns a value that a crash could take back.
func (s *Store) Get(key string) (value string, ok bool, err error) {
	r, ok, err := s.find(key)
	if !ok || err != nil {
		return "", false, err
	}
	_, data, err := decode(r)
	if err != nil {
		return "", false, err
	}
	return string(data), true, s.log.Flush(r.End)
}

// find reads under the lock, or a checkpoint could move the record and drop the old one meanwhile.
func (s *Store) find(key string) (r wal.Record, ok bool, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	start, ok := s.index[key]
	if ok {
		r, err = s.log.Read(start, nil)
	}
	return r, ok, err
}

// Checkpoint copies the records that still count to the end of the log, and then drops all the old ones.
func (s *Store) Checkpoint() error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	boundary, err := s.log.Switch()
	if err != nil {
		return err
	}
	s.mu.RLock()
	index := maps.Clone(s.index)
	s.mu.RUnlock()
	for key := range index {
		if err := s.moveIfBefore(boundary, key); err != nil {
			return err
		}
	}
	return s.log.Truncate(boundary) // which flushes the copies first
}

func (s *Store) moveIfBefore(boundary wal.LSN, key string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index[key] >= boundary {
		return nil
	}
	r, err := s.log.Read(s.index[key], nil)
	if err == nil {
		_, err = s.add(key, r.Payload)
	}
	return err
}

// Close releases the store.
func (s *Store) Close() error { return s.log.Close() }
