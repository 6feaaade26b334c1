package ab

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// Each of the first five does the same work in an iteration, of which the change adds a half.
const countable = `var sink int
func work(n int) {
	for i := range n { sink += i }
}
//go:noinline
func step() {
	work(1000)
	for i := range 500 * (Cost - 1) { sink ^= i }
}
func BenchmarkLoop(b *testing.B) { work(1e6); for b.Loop() { step() }; work(1e6) }
func BenchmarkNested(b *testing.B) { b.Run("a+b", func(b *testing.B) { b.StopTimer(); work(1e6); b.StartTimer(); for range b.N { step() } }); b.ResetTimer() }
func BenchmarkParallel(b *testing.B) { b.RunParallel(func(pb *testing.PB) { for pb.Next() { step() } }) }
func BenchmarkSized(b *testing.B) { work(1000 * b.N); b.ResetTimer(); for range b.N { step() } }
func BenchmarkWarmUp(b *testing.B) { work(4e6); for range b.N { step() } }

func BenchmarkXCalls(b *testing.B) { for range b.N { os.Getppid() } }
func BenchmarkXSleeps(b *testing.B) { for range b.N { time.Sleep(time.Millisecond) } }
func BenchmarkXStops(b *testing.B) { for range b.N { b.StopTimer(); b.StartTimer(); step() } }`

func TestSlowCounts(t *testing.T) {
	testkit.Slow(t)
	testkit.Tool(t, "valgrind")
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Cost(".", "1")
	p.Benchmarks(".", `"os"; "time"`, countable)
	p.Commit()
	p.Cost(".", "2")
	run, err := try(p, Options{Measure: Instructions, Explain: true, Time: 10 * time.Minute})
	testkit.Must(t, err)
	res := render.WordComparison(run.Judge(compare.Options{}))
	if len(res.Rows) != 8 || res.Outcome != compare.Fail {
		t.Fatal(res.Reason, res.Warnings)
	}
	for _, r := range res.Rows[:5] {
		first := res.Rows[0]
		// Work that is not timed would at least double a count. The timer's own adds some percent, the more the slower the machine is.
		if r.Unit != compare.Instructions || r.Verdict != compare.Regressed || math.Abs(math.Log2(*r.Old / *first.Old)) > 0.5 || math.Abs((*r.New-*r.Old)/(*first.New-*first.Old)-1) > 0.1 {
			t.Errorf("%s: %s in %s from %v to %v; %s", r.Name, r.Verdict, r.Unit, *r.Old, *r.New, r.Note)
		} else if g := r.Growth; len(g) == 0 || g[0].Function != "example.com/m.step" || g[0].Position != "p_test.go:12" {
			t.Errorf("%s: %+v", r.Name, g)
		}
	}
	for i, why := range map[int]string{2: "contention was not counted", 5: "waits", 6: "waits", 7: "stops its timer"} {
		if !strings.Contains(res.Rows[i].Note, why) {
			t.Errorf("%s: %q", res.Rows[i].Name, res.Rows[i].Note)
		}
	}
}
