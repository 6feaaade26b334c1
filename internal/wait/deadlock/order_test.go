package deadlock

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// nest adds the steps of taking some locks in order, and returns the cycles. A small letter is a read lock.
func nest(o *Order[string, bool], locks string) (cycles [][]*Edge[string, bool]) {
	var holds []Use[string]
	for _, letter := range strings.Split(locks, "") {
		wanted := Use[string]{strings.ToUpper(letter), letter != strings.ToUpper(letter)}
		for _, held := range holds {
			if s := (&Step[string]{held, wanted, holds}); !o.Knows(s) {
				if _, cycle := o.Add(s, true); cycle != nil {
					cycles = append(cycles, cycle)
				}
			}
		}
		holds = append(holds, wanted)
	}
	return cycles
}

func TestCycles(t *testing.T) {
	for _, c := range []struct {
		nestings, unwritten string
		length              int
	}{
		{"AB BA", "", 2},
		{"AB BC CA", "", 3},
		{"AB BC AC", "", 0},
		{"GAB GBA", "", 0},
		{"GAB gBA", "", 0},
		{"gAB gBA", "", 2},
		{"GAB HBA", "", 2},
		{"GAB GBA AB", "", 2},
		{"GAB BC GCA", "", 0},
		{"GAB BC GCA HCA", "", 3},
		{"ab ba", "", 2},
		{"ab ba", "A", 0},
		{"aB Ba", "A", 0},
		{"aB Ba", "B", 2},
		{"aB BA", "A", 2},
	} {
		o := &Order[string, bool]{NoWriter: func(l string) bool { return strings.Contains(c.unwritten, l) }}
		length := 0
		for locks := range strings.FieldsSeq(c.nestings) {
			for _, cycle := range nest(o, locks) {
				length = len(cycle)
			}
		}
		if length != c.length {
			t.Errorf("%+v: a cycle of %d", c, length)
		}
	}
}

// canDeadlock tries every way in which some goroutines, each in one of the nestings, can all wait. Of the goroutines
// so far, first is what the first holds, held is what they all do, and wanted is what the last waits for.
func canDeadlock(nestings []string, first, held, wanted string) bool {
	for _, locks := range nestings {
		for i := 1; i < len(locks); i++ {
			holds, next := locks[:i], locks[i:i+1]
			if strings.ContainsAny(holds, held) || !strings.Contains(holds, wanted) {
				continue
			}
			if first := cmp.Or(first, holds); strings.Contains(first, next) || canDeadlock(nestings, first, held+holds, next) {
				return true
			}
		}
	}
	return false
}

func TestCyclesAreFoundJustWhereGoroutinesCanAllWait(t *testing.T) {
	possible := 0
	const trials = 2000
	for seed := range uint64(trials) {
		rng, o := rand.New(rand.NewPCG(seed, 0)), new(Order[string, bool])
		var nestings []string
		found := false
		for range 4 {
			locks := ""
			for _, i := range rng.Perm(5)[:2+rng.IntN(2)] {
				locks += "ABCDE"[i : i+1]
			}
			nestings, found = append(nestings, locks), len(nest(o, locks)) > 0 || found
		}
		want := canDeadlock(nestings, "", "", "")
		if found != want {
			t.Fatalf("%v: found %v", nestings, found)
		} else if want {
			possible++
		}
		for _, l := range strings.Split("ABCDE", "") {
			o.Forget(l)
		}
		if o.Len()+len(o.later)+len(o.earlier) != 0 {
			t.Fatalf("%v: something is left", nestings)
		}
	}
	if possible < trials/5 || possible > trials*4/5 {
		t.Errorf("%d of the trials can deadlock, which tests only one side", possible)
	}
}

func TestVariantsAreBounded(t *testing.T) {
	var o Order[string, bool]
	for _, gate := range strings.Split("CDEFGHIJKLMNOP", "") {
		nest(&o, gate+"AB")
	}
	if n := len(o.later["A"]["B"]); n != mostVariants {
		t.Errorf("%d variants", n)
	}
	if nest(&o, "AB"); !slices.EqualFunc(o.later["A"]["B"], []int{1}, func(e *Edge[string, bool], holds int) bool { return len(e.Holds) == holds }) {
		t.Error("an edge with no gate does not replace the others")
	}
}
