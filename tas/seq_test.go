package tas_test

import (
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/tas"
)

func TestSeqIsNeverTorn(t *testing.T) {
	s := tas.NewSeq[[37]uint16]() // not a whole number of words
	calls := testkit.Hammer(t, 3, 3000, func(int) {
		s.Update(func(v *[37]uint16) {
			for i := range v {
				v[i]++
			}
		})
		for range 8 {
			if v := s.Load(); v[0] != v[36] || v[0] != v[18] {
				t.Errorf("torn: %v", v)
			}
		}
	})
	if got := s.Load()[0]; got != uint16(calls) {
		t.Errorf("%d after %d updates", got, calls)
	}
	testkit.NoAllocs(t, func() { s.Store(s.Load()); s.Update(func(*[37]uint16) {}) })
}

func TestSeqUpdate(t *testing.T) {
	s := tas.NewSeq[byte]()
	s.Store(1)
	testkit.Panics(t, "half way", func() {
		s.Update(func(v *byte) {
			if *v = 2; s.Load() == 1 {
				panic("half way")
			}
		})
	})
	if s.Update(func(v *byte) { *v += 10 }); s.Load() != 11 {
		t.Errorf("a panic left its mark: %d", s.Load())
	}
	tas.NewSeq[struct{}]().Store(struct{}{})
}

func TestSeqRefusesPointers(t *testing.T) {
	type row struct {
		ID    int
		Cells [2]struct{ Name string }
	}
	testkit.Panics(t, "row.Cells[0].Name is a string", func() { tas.NewSeq[row]() })
	testkit.Panics(t, ".next", func() { tas.NewSeq[struct{ next *int }]() })
	testkit.Panics(t, "[]uint8", func() { tas.NewSeq[[]byte]() })
	testkit.Panics(t, "error", func() { tas.NewSeq[error]() })
	testkit.Panics(t, "NewSeq", func() { new(tas.Seq[*int]).Store(nil) })
}
