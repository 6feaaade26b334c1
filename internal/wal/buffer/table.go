package buffer

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/wal/record"
)

// A linkTable hands each appender the start of the record before its own. An
// entry is keyed by where a record ends and holds its size.
//
// A key is 31 bits of the position, so it repeats after 32 GiB. The entries that
// exist at one time span at most a ring of 1 GiB and 256 records of 64 MiB.
type linkTable struct {
	slots  []atomic.Uint64 // key<<32 | size; narrow, it is the two words {key, size}
	narrow bool
}

// A key's candidate slots are consecutive, which keeps them within two cache
// lines. The table has that many extra at its end, so they never wrap.
const candidates = 4

func newLinkTable(locks int, narrow bool) linkTable {
	// At most one entry for each lock, and the log's last, exist at a time.
	return linkTable{make([]atomic.Uint64, max(16, 2<<bits.Len(uint(locks-1)))+candidates-1), narrow}
}

// find returns the key for a position, which is never zero, and its slots.
func (t linkTable) find(end uint64) (key uint32, slots []atomic.Uint64) {
	key = uint32(end/record.HeaderSize)<<1 | 1
	first := uint64(key*0x9e3779b1) * uint64(len(t.slots)-candidates+1) >> 32
	return key, t.slots[first : first+candidates]
}

func halves(slot *atomic.Uint64) (key, size *atomic.Uint32) {
	words := (*[2]atomic.Uint32)(unsafe.Pointer(slot))
	return &words[0], &words[1]
}

// leave adds the entry for a record, unless all its slots are in use.
func (t linkTable) leave(end, start uint64) bool {
	key, slots := t.find(end)
	size := uint32((end - start) / record.HeaderSize)
	for i := range slots {
		if !t.narrow {
			if slots[i].CompareAndSwap(0, uint64(key)<<32|uint64(size)) {
				return true
			}
		} else if k, s := halves(&slots[i]); s.CompareAndSwap(0, size) { // the size claims the slot
			k.Store(key) // and the key publishes it
			return true
		}
	}
	return false
}

// take removes the entry for the record that ends at end, if it is there. Only
// one appender asks for each key.
func (t linkTable) take(end uint64) (start uint64, ok bool) {
	key, slots := t.find(end)
	for i := range slots {
		if !t.narrow {
			if entry := slots[i].Load(); uint32(entry>>32) == key {
				slots[i].Store(0)
				return end - uint64(uint32(entry))*record.HeaderSize, true
			}
		} else if k, s := halves(&slots[i]); k.Load() == key {
			k.Store(0)
			return end - uint64(s.Swap(0))*record.HeaderSize, true
		}
	}
	return 0, false
}
