package raw

// Checkpoint lets the runtime preempt the caller. A loop around assembly needs
// one: the preemption signal is ignored in assembly, and only the stack check
// of a function that makes a call notices the request.
//
//go:noinline
func Checkpoint() { opaque() }

//go:noinline
func opaque() {}

// Inline calls f. It lets a fast path with two calls in it be inlined: the
// compiler charges a function little for a closure, and then inlines a closure
// that is called once. That saves the stores of a call frame, which the next
// locked instruction would have to wait for. A test checks that it still works.
// One Inline inside another is not inlined.
func Inline(f func()) { f() }
