package locktest

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// An RWLocker is what a deadlock detector's lock must have.
type RWLocker interface {
	sync.Locker
	RLock()
	RUnlock()
}

// An Inversion takes locks in a way that could deadlock, and does not.
type Inversion struct {
	Name string
	Run  func(a, b, c RWLocker)
}

type reader struct{ RWLocker }

func (r reader) Lock()   { r.RLock() }
func (r reader) Unlock() { r.RUnlock() }

// Nest takes the locks in order, and releases them.
func Nest(locks ...sync.Locker) {
	for _, l := range locks {
		l.Lock()
		defer l.Unlock()
	}
}

// Elsewhere runs f in another goroutine, and waits for it.
func Elsewhere(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Wait()
}

// Inversions are for any deadlock detector to find.
var Inversions = []Inversion{
	{"two locks", func(a, b, _ RWLocker) {
		Nest(a, b)
		Nest(b, a)
	}},
	{"two goroutines", func(a, b, _ RWLocker) {
		Elsewhere(func() { Nest(a, b) })
		Elsewhere(func() { Nest(b, a) })
	}},
	{"with a lock between", func(a, b, c RWLocker) {
		Nest(a, c, b)
		Nest(b, a)
	}},
	{"three locks", func(a, b, c RWLocker) {
		Nest(a, b)
		Nest(b, c)
		Nest(c, a)
	}},
	{"a reader and a writer", func(a, b, _ RWLocker) {
		Nest(reader{a}, b)
		Nest(reader{b}, a)
	}},
	{"only readers", func(a, b, _ RWLocker) {
		Nest(reader{a}, reader{b})
		Nest(reader{b}, reader{a})
	}},
	{"hand over hand", func(a, b, _ RWLocker) {
		a.Lock()
		b.Lock()
		a.Unlock()
		a.Lock()
		b.Unlock()
		a.Unlock()
	}},
	{"a read lock twice", func(a, _, _ RWLocker) { Nest(reader{a}, reader{a}) }},
}

// RandomNestings takes a few of the locks at a time. All but one of the nestings follow
// one order; that one goes against an earlier one if invert is set.
func RandomNestings(seed uint64, locks []sync.Locker, invert bool) {
	rng := rand.New(rand.NewPCG(seed, 1))
	var nested []sync.Locker
	for n := 0; n < 20 || len(nested) < 2; n++ {
		nested = nil
		for _, l := range locks {
			if rng.IntN(4) == 0 {
				nested = append(nested, l)
			}
		}
		Nest(nested...)
	}
	if invert {
		Nest(nested[1+rng.IntN(len(nested)-1)], nested[0])
	}
}

// Stderr returns what f writes to os.Stderr.
func Stderr(t *testing.T, f func()) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	testkit.Must(t, err)
	defer file.Close()
	defer func(real *os.File) { os.Stderr = real }(os.Stderr)
	os.Stderr = file
	f()
	text, err := os.ReadFile(file.Name())
	testkit.Must(t, err)
	return string(text)
}
