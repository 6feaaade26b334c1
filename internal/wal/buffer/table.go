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
	slots   []atomic.Uint64 // key<<32 | size; with links32, it is the two words {key, size}
	links32 bool
}

// A key's candidate slots are consecutive, which keeps them within two cache
// lines. The table has that many extra at its end, so they never wrap.
const candidates = 4

func newLinkTable(locks int, links32 bool) linkTable {
	// At most one entry for each lock, and the log's last, exist at a time.
	return linkTable{make([]atomic.Uint64, max(16, 2<<bits.Len(uint(locks-1)))+candidates-1), links32}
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

// put adds the entry for a record, unless all its slots are in use.
func (t linkTable) put(end, start uint64) bool {
	key, slots := t.find(end)
	size := uint32((end - start) / record.HeaderSize)
	for i := range slots {
		if t.putIn(&slots[i], key, size) {
			return true
		}
	}
	return false
}

func (t linkTable) putIn(slot *atomic.Uint64, key, size uint32) bool {
	if !t.links32 {
		return slot.CompareAndSwap(0, uint64(key)<<32|uint64(size))
	}
	keyWord, sizeWord := halves(slot)
	if !sizeWord.CompareAndSwap(0, size) { // the size claims the slot
		return false
	}
	keyWord.Store(key) // and the key publishes it
	return true
}

// take removes the entry for the record that ends at end, if it is there. Only
// one appender asks for each key.
func (t linkTable) take(end uint64) (start uint64, ok bool) {
	key, slots := t.find(end)
	for i := range slots {
		if size := t.takeFrom(&slots[i], key); size != 0 {
			return end - uint64(size)*record.HeaderSize, true
		}
	}
	return 0, false
}

// takeFrom returns zero if the slot has another key. No record has that size.
func (t linkTable) takeFrom(slot *atomic.Uint64, key uint32) (size uint32) {
	if !t.links32 {
		entry := slot.Load()
		if uint32(entry>>32) != key {
			return 0
		}
		slot.Store(0)
		return uint32(entry)
	}
	keyWord, sizeWord := halves(slot)
	if keyWord.Load() != key {
		return 0
	}
	keyWord.Store(0)
	return sizeWord.Swap(0) // last: it frees the slot
}
