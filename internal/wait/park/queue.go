package park

// A Queue is a list of Waiters with constant-time removal. The zero value is
// empty. The caller does the locking.
type Queue[T any] struct {
	head, tail *Waiter[T]
	n          int
}

// Len returns the number of Waiters.
//
//go:norace
func (q *Queue[T]) Len() int { return q.n }

// Front returns the first Waiter, or nil.
//
//go:norace
func (q *Queue[T]) Front() *Waiter[T] { return q.head }

// Next returns the Waiter behind w, or nil.
//
//go:norace
func (w *Waiter[T]) Next() *Waiter[T] { return w.next }

// PushBack adds w last.
//
//go:norace
func (q *Queue[T]) PushBack(w *Waiter[T]) { q.link(q.tail, w, nil) }

// PushFront adds w first.
//
//go:norace
func (q *Queue[T]) PushFront(w *Waiter[T]) { q.link(nil, w, q.head) }

//go:norace
func (q *Queue[T]) link(prev, w, next *Waiter[T]) {
	q.join(prev, w)
	q.join(w, next)
	q.n++
}

// Remove takes out w, which must be in q.
//
//go:norace
func (q *Queue[T]) Remove(w *Waiter[T]) {
	q.join(w.prev, w.next)
	w.prev, w.next = nil, nil
	q.n--
}

// join makes b follow a. Either may be nil, for an end of the list.
//
//go:norace
func (q *Queue[T]) join(a, b *Waiter[T]) {
	if a == nil {
		q.head = b
	} else {
		a.next = b
	}
	if b == nil {
		q.tail = a
	} else {
		b.prev = a
	}
}

// WakeAll empties a Queue that only the caller knows, and wakes each Waiter once it is out.
//
//go:norace
func (q *Queue[T]) WakeAll() {
	for w := q.head; w != nil; w = q.head {
		q.Remove(w)
		w.Wake()
	}
}
