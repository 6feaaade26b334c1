package explore

import (
	"slices"
	"unsafe"
)

// A Process is a group of threads that die together. All processes see a shared
// mapping at one address.
type Process struct {
	dead  bool
	death Edge

	// After Detach, its other threads find private in the place of shared.
	shared, private []byte
	detacher        *Thread
}

// Process returns the one that t belongs to, or nil.
func (t *Thread) Process() *Process { return t.process }

// Run calls f as a part of p. Threads that f starts belong to p.
func (p *Process) Run(f func()) {
	t := Self()
	outer := t.process
	t.process = p
	f()
	t.process = outer
}

// Go starts a thread in p.
func (p *Process) Go(f func()) { p.Run(func() { Go(f) }) }

// Kill stops p's threads wherever they are. Nothing that they deferred runs. A
// thread that does only this dies at any step, for the price of one preemption.
func (p *Process) Kill() {
	r := active
	r.step()
	r.note("kills a process")
	p.dead = true
	for _, t := range r.threads {
		if t.process == p {
			t.ended = true
			p.death.released.join(&t.known)
		}
	}
}

// Dead reports whether p has been killed. It takes no step, and orders nothing.
func (p *Process) Dead() bool { return p != nil && p.dead }

// Reap orders all that a dead process did before the caller, as the kernel does.
func (p *Process) Reap() { p.death.Acquire() }

// Detach replaces the caller's process's mapping with zeros, for every thread but the
// caller. That one is taken to have a second mapping.
func Detach(shared []byte) {
	t := active.step()
	active.note("replaces the mapping with zeros")
	p := t.process
	p.shared, p.private, p.detacher = shared, make([]byte, len(shared)), t
	active.recordCopy(t, p.private, slices.Clone(shared))
}

// Resolve returns the address that the caller's access really goes to.
func Resolve[T Word](addr *T) *T { return (*T)(Self().process.resolve(unsafe.Pointer(addr))) }

func (p *Process) resolve(addr unsafe.Pointer) unsafe.Pointer {
	if p == nil || p.shared == nil || p.detacher == Self() {
		return addr
	}
	if offset := uintptr(addr) - address(p.shared); offset < uintptr(len(p.shared)) {
		return unsafe.Pointer(&p.private[offset])
	}
	return addr
}

func (p *Process) resolveAll(b []byte) []byte {
	return unsafe.Slice((*byte)(p.resolve(unsafe.Pointer(&b[0]))), len(b))
}
