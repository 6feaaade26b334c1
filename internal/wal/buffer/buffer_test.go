package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wal/record"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

type memorySink struct {
	bytes.Buffer
	start  uint64
	synced []uint64
}

func (s *memorySink) Write(pos uint64, data []byte) error {
	if pos != s.start+uint64(s.Len()) {
		return fmt.Errorf("a write at %d, after %d bytes", pos, s.Len())
	}
	_, err := s.Buffer.Write(data)
	return err
}

func (s *memorySink) Sync(upTo uint64) error { s.synced = append(s.synced, upTo); return nil }
func (s *memorySink) Crossing(_, _ uint64)   {}

func everyWay(t *testing.T, f func(*testing.T, Config)) {
	for _, c := range []Config{{Reservation: Spinlock}, {Reservation: Header}, {Reservation: Header, Links32: true}, {Reservation: Table}, {Reservation: Table, Links32: true}, {Reservation: CAS128}} {
		c.RingSize, c.SegmentSize, c.Locks = 256, 1<<20, 4
		t.Run(fmt.Sprintf("way=%d/links32=%v", c.Reservation, c.Links32), func(t *testing.T) { f(t, c) })
	}
}

// A small ring is always full, many records are larger than it, and the log crosses a multiple of 4 GiB.
func TestConcurrentAppends(t *testing.T) {
	everyWay(t, func(t *testing.T, c Config) {
		for locks, start := range map[int]uint64{1: 1 << 20, 3: 4<<30 - 4096, 16: 32<<30 - 32} {
			c.Locks = locks
			sink := &memorySink{start: start}
			b := New(c, sink, start, start-16)
			const workers = 8
			each := testkit.Scale(600)
			testkit.Parallel(t, workers, func(id int) {
				rng := rand.New(rand.NewPCG(1, uint64(id)))
				for range each {
					n := []int{0, 1, 16, 100, 224, 225, 240, 700}[rng.IntN(8)]
					end, err := b.Append(bytes.Repeat([]byte{byte(n) | 1}, n))
					if err == nil && rng.IntN(20) == 0 {
						if err = b.Flush(end); b.Flushed() < end {
							t.Error("Flush returned early")
						}
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
			testkit.Must(t, b.Flush(b.End()))
			ends := map[uint64]bool{}
			for data, pos, prev := sink.Bytes(), start, start-16; len(data) > 0; {
				h := (*record.Header)(data)
				payload := data[record.HeaderSize:][:h.Length()]
				if h.Prev() != prev || !h.Matches(record.Sum(0, payload)) {
					t.Fatalf("record at %d: link %d, want %d; or a wrong checksum", pos, h.Prev(), prev)
				}
				size := record.Size(h.Length())
				data, prev, pos = data[size:], pos, pos+size
				ends[pos] = true
			}
			for _, upTo := range sink.synced {
				if !ends[upTo] {
					t.Fatalf("synced to %d, in the middle of a record", upTo)
				}
			}
			if len(ends) != workers*each {
				t.Errorf("%d records, want %d", len(ends), workers*each)
			}
		}
	})
}

func TestWaysWriteIdenticalRecords(t *testing.T) {
	var first []byte
	everyWay(t, func(t *testing.T, c Config) {
		const start = 4<<30 - 16 // so a link is exactly 4 GiB, with a low half of zero
		sink := &memorySink{start: start}
		b := New(c, sink, start, start-32)
		for n := range 300 {
			_, err := b.Append(bytes.Repeat([]byte{0xff}, n))
			testkit.Must(t, err)
		}
		if testkit.Must(t, b.Flush(b.End())); first == nil {
			first = sink.Bytes()
		}
		if !bytes.Equal(sink.Bytes(), first) {
			t.Error("the bytes differ from the first way's")
		}
	})
}

func TestTableEdges(t *testing.T) {
	for _, links32 := range []bool{false, true} {
		table := newLinkTable(8, links32)
		if len(table.slots) < 2*8 {
			t.Fatalf("%d slots", len(table.slots))
		}
		for _, edge := range []*atomic.Uint64{&table.slots[0], &table.slots[len(table.slots)-candidates]} {
			var ends []uint64
			for end := uint64(5 << 30); len(ends) <= candidates; end += record.HeaderSize {
				if _, slots := table.find(end); &slots[0] == edge {
					ends = append(ends, end)
				}
			}
			for i, end := range ends {
				if table.put(end, end-1<<30) != (i < candidates) {
					t.Fatalf("entry %d of one key's slots", i)
				}
			}
			for i, end := range ends {
				if start, ok := table.take(end); ok != (i < candidates) || ok && start != end-1<<30 {
					t.Fatalf("took %d, %v for entry %d", start, ok, i)
				}
			}
		}
	}
}

func TestHotFieldsHaveTheirOwnLines(t *testing.T) {
	var b Buffer
	offsets := []uintptr{
		unsafe.Offsetof(b.full), unsafe.Offsetof(b.reserved), unsafe.Offsetof(b.written), unsafe.Offsetof(b.flushed),
		unsafe.Offsetof(b.syncer), unsafe.Offsetof(b.writer), unsafe.Sizeof(b),
	}
	for i := range offsets[1:] {
		if offsets[i+1]-offsets[i] < 128 || unsafe.Sizeof(slot{}) < 128 {
			t.Errorf("offsets %v; a slot has %d bytes", offsets, unsafe.Sizeof(slot{}))
		}
	}
}

func TestEverySettingIsAReservationOfItsOwn(t *testing.T) {
	seen := map[Reservation]bool{NoLink: true}
	for _, name := range knobs.Reservations {
		r, ok := ParseReservation(name)
		if !ok || seen[r] {
			t.Errorf("%s is %v, %v", name, r, ok)
		}
		seen[r] = true
	}
}

type slowSink struct{ memorySink }

func (s *slowSink) Write(pos uint64, data []byte) error {
	time.Sleep(2 * time.Millisecond) // which is longer than NeverStuck allows
	return s.memorySink.Write(pos, data)
}

func TestWaitingForASlowDiskIsNotStuck(t *testing.T) {
	locktest.NeverStuck(t, tas.SetStuckHandler, lwlock.SetStuckHandler)
	const start = 1 << 20
	b := New(Config{RingSize: 256, SegmentSize: 1 << 20, Locks: 2}, &slowSink{memorySink{start: start}}, start, start-16)
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			for range 3 {
				end, err := b.Append(make([]byte, 300))
				if err = errors.Join(err, b.Flush(end), b.Exclusive(func(_, _ uint64) error { return nil })); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}
