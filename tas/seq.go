package tas

import (
	"fmt"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/pointers"
	"github.com/spinwright/spinwright/internal/wait/seqcount"
)

// Seq is a sequence lock round a value that is read often and written seldom.
// Readers write nothing, so they do not slow each other; they retry if a write
// overlaps. Make one with [NewSeq]. It must not be copied.
//
// For a large value, or one with pointers, an atomic.Pointer to an immutable copy is the better choice.
type Seq[T any] struct {
	count     seqcount.Count
	published wordsOf[T]

	_       raw.Pad
	writer  Lock
	checked bool       // T has no pointer
	draft   wordsOf[T] // here, because a local given to Update's function would be allocated
}

// wordsOf makes a T accessible as whole, aligned words.
type wordsOf[T any] struct {
	_     [0]uintptr
	value T
}

func (w *wordsOf[T]) words() []uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Pointer(w)), unsafe.Sizeof(*w)/unsafe.Sizeof(uintptr(0)))
}

// NewSeq returns a Seq that holds T's zero value. It panics, naming the field,
// if T holds a pointer of any kind, which includes strings, slices and interfaces.
func NewSeq[T any]() *Seq[T] {
	t := reflect.TypeFor[T]()
	if path, kind := pointers.Find(t); kind != nil {
		panic(fmt.Sprintf("tas: NewSeq needs a pointer-free type, and %v%s is a %v", t, path, kind))
	}
	return &Seq[T]{checked: true}
}

// Load returns the value as some Store or Update left it, never a mixture.
func (s *Seq[T]) Load() T {
	var snapshot wordsOf[T]
	from, to := s.published.words(), snapshot.words()
	for {
		token := s.count.Begin()
		for i := range from {
			to[i] = atomic.LoadUintptr(&from[i])
		}
		if s.count.Valid(token) {
			return snapshot.value
		}
	}
}

// Store sets the value.
func (s *Seq[T]) Store(value T) {
	s.lock()
	s.draft.value = value
	s.publish()
	s.writer.Unlock()
}

// Update lets f change the value, with other writers kept out. Readers get the
// old value until f returns, and if f panics they keep it. f must not keep the
// pointer, or call Store or Update.
func (s *Seq[T]) Update(f func(*T)) {
	s.lock()
	defer s.writer.Unlock()
	s.draft.value = s.published.value
	f(&s.draft.value)
	s.publish()
}

func (s *Seq[T]) lock() {
	if !s.checked {
		panic("tas: a Seq must come from NewSeq")
	}
	s.writer.Lock()
}

func (s *Seq[T]) publish() {
	to := s.published.words()
	s.count.Open()
	for i, word := range s.draft.words() {
		raw.StoreReleaseWord(&to[i], word)
	}
	s.count.Unlock()
}
