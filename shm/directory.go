package shm

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

// The directory is a chain: each entry says how long its object is, and the next entry follows that. After the
// last there are zeros. It is read and changed only under the kernel's lock on byte 0.
//
// Each change is the replacement of one entry, after whatever that brings into the chain has been written. An entry
// takes several stores, so it goes through the journal, and the next holder of the lock finishes what a dead one began.
type journal struct {
	changes atomic.Uint32 // to the chain, other than at its end
	pending atomic.Uint32 // not 0 while the rest is to be carried out
	offset  [8]byte
	rest    [align - 4]byte
}

// A directory is what one Region has read of the chain.
type directory struct {
	mem     []byte
	objects map[string]object
	free    []span // in order, and none touches the next
	end     int    // where the zeros begin
	changes uint32
}

func (d *directory) journal() *journal { return view[journal](d.mem, journalAt) }

// refresh follows taking the lock.
func (d *directory) refresh() error {
	if err := d.finishReplacement(); err != nil {
		return err
	}
	if changes := d.journal().changes.Load(); changes != d.changes || d.objects == nil {
		*d = directory{mem: d.mem, objects: map[string]object{}, end: firstEntry, changes: changes}
	}
	for {
		o, next, err := parseEntry(d.mem, d.end)
		switch o.kind {
		case kindNone:
			return err
		case kindFree:
			d.noteFree(o.extent())
		default:
			d.objects[o.name] = o
		}
		d.end = next
	}
}

func (d *directory) noteFree(s span) {
	i, _ := slices.BinarySearchFunc(d.free, s, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	from, to := i, i
	if i > 0 && d.free[i-1].end == s.start {
		from, s.start = i-1, d.free[i-1].start
	}
	if i < len(d.free) && d.free[i].start == s.end {
		to, s.end = i+1, d.free[i].end
	}
	d.free = slices.Replace(d.free, from, to, s)
}

func freeObject(s span) object {
	return object{kind: kindFree, size: uint64(s.len() - align), offset: s.start + align}
}

// replaceEntry writes o's entry. If the caller dies, that happens in whole or not at all.
func (d *directory) replaceEntry(o object) error {
	j, at := d.journal(), o.offset-align
	if at < d.end {
		d.changes = j.changes.Add(1)
	}
	binary.LittleEndian.PutUint64(j.offset[:], uint64(at))
	j.rest = o.encode()
	j.pending.Store(1)
	return d.finishReplacement()
}

func (d *directory) finishReplacement() error {
	j := d.journal()
	if j.pending.Load() == 0 {
		return nil
	}
	at, rest := binary.LittleEndian.Uint64(j.offset[:]), j.rest
	if at < firstEntry || at%align != 0 || at > uint64(len(d.mem)-align) || decodeEntry(rest).encode() != rest {
		return errors.New("the region is damaged: bad journal")
	}
	d.writeEntry(int(at), rest)
	j.pending.Store(0)
	return nil
}

func (d *directory) writeEntry(at int, rest [align - 4]byte) {
	e := view[entry](d.mem, at)
	e.rest = rest
	e.kind.Store(uint32(decodeEntry(rest).kind))
}

// find returns an object, and creates it if there is none with its name.
func (d *directory) find(want object) (object, error) {
	n, ok := want.footprint()
	switch {
	case want.name == "" || len(want.name) > MaxName:
		return want, fmt.Errorf("a name has 1 to %d bytes", MaxName)
	case !ok:
		return want, fmt.Errorf("a size of %d bytes is out of range", int64(want.size))
	}
	o, exists := d.objects[want.name]
	switch {
	case exists && o.kind != want.kind:
		return want, fmt.Errorf("the name is in use for another type, a %s", kindNames[o.kind])
	case exists && o.size != want.size:
		return want, fmt.Errorf("the name is in use with another size, %d bytes and not %d", o.size, want.size)
	case exists:
		return o, nil
	}
	return d.create(want, align+n)
}

// create takes the first place that has so many bytes.
func (d *directory) create(o object, need uint64) (object, error) {
	var most int
	for i := 0; i <= len(d.free); i++ {
		place := span{d.end, d.end}
		if i < len(d.free) {
			place = d.free[i]
		}
		room := place.len()
		if place.end == d.end {
			room = len(d.mem) - place.start
		}
		if most = max(most, room); need <= uint64(room) {
			o.offset = place.start + align
			return o, d.place(o, i)
		}
	}
	return o, fmt.Errorf("%w: %d bytes are needed, and the most that are free in one piece are %d", ErrFull, need, most)
}

// place puts o at the start of the ith free span, or after the last entry if there is no such span.
func (d *directory) place(o object, i int) error {
	extent := o.extent()
	if i < len(d.free) {
		free := d.free[i]
		// Once one entry spans it all, what is written within it is not in the chain.
		if err := d.replaceEntry(freeObject(free)); err != nil {
			return err
		}
		clear(d.mem[o.offset:min(extent.end, free.end+align)]) // objects start as zeros, which is what follows the chain's end
		d.free = slices.Delete(d.free, i, i+1)
		if left := (span{extent.end, free.end}); left.len() > 0 {
			d.writeEntry(left.start, freeObject(left).encode())
			d.noteFree(left)
		}
	}
	err := d.replaceEntry(o)
	d.objects[o.name], d.end = o, max(d.end, extent.end)
	return err
}

func (d *directory) remove(o object) error {
	delete(d.objects, o.name)
	d.noteFree(o.extent())
	return d.replaceEntry(freeObject(o.extent()))
}
