package explore

import (
	"slices"
	"unsafe"
)

// Data is a plain variable. Accesses that are not ordered fail the run, as a data race.
type Data struct {
	value         int
	written, read clock
}

func (c *clock) before(t *Thread) bool {
	for i, step := range c {
		if step > t.known[i] {
			return false
		}
	}
	return true
}

// Get reads d.
func (d *Data) Get() int {
	t := active.step()
	active.note("reads the data")
	Assert(d.written.before(t), "a read of the data is ordered after the last write")
	d.read[t.id] = active.steps
	return d.value
}

// Set writes d.
func (d *Data) Set(value int) {
	t := active.step()
	active.note("writes the data")
	Assert(d.written.before(t) && d.read.before(t), "a write of the data is ordered after every earlier access")
	d.value, d.written[t.id] = value, active.steps
	active.idleYields = 0
}

// A copied is one payload that a thread has written.
type copied struct {
	to       []byte
	old      []byte
	thread   int
	step     uint32
	released clock
}

// Copy is copy, as relaxed accesses: bytes whose writing is not ordered before the
// caller may be read as they were before it.
func Copy(dst, src []byte) int {
	n := min(len(dst), len(src))
	if n == 0 {
		return 0
	}
	r, t := active, active.step()
	dst, src = t.process.resolveAll(dst[:n]), t.process.resolveAll(src[:n])
	seen := slices.Clone(src)
	r.note("copies a payload")
	for _, c := range slices.Backward(r.copies) {
		ours, theirs := overlap(src, c.to)
		if ours == ([2]int{}) || c.step <= t.known[c.thread] {
			continue
		}
		if Deviate(2) == 1 {
			r.note("sees STALE bytes in it")
			copy(seen[ours[0]:ours[1]], c.old[theirs:])
			continue
		}
		t.toAcquire.join(&c.released)
		t.readUnsafe = true
	}
	r.recordCopy(t, dst, slices.Clone(dst))
	return copy(dst, seen)
}

func (r *run) recordCopy(t *Thread, to, old []byte) {
	r.copies = append(r.copies, copied{to, old, t.id, r.steps, t.released})
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// overlap returns the range of a that is also in b, and where in b that starts.
func overlap(a, b []byte) (inA [2]int, inB int) {
	from := max(address(a), address(b))
	to := min(address(a)+uintptr(len(a)), address(b)+uintptr(len(b)))
	if from >= to {
		return inA, 0
	}
	return [2]int{int(from - address(a)), int(to - address(a))}, int(from - address(b))
}
