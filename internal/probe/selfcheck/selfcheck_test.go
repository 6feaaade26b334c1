package selfcheck

import (
	"runtime"
	"testing"
	"time"

	"github.com/spinwright/spinwright/barrier"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host"
)

func quiet(string, time.Duration) {}

func TestThisMachine(t *testing.T) {
	locktest.Procs(t, 1) // as under a container's quota, which Run overrides
	for _, row := range Run(t.Context(), host.Detect(), time.Duration(testkit.Scale(3000))*time.Millisecond, quiet).Rows {
		if row.Result == Failed {
			t.Errorf("%+v", row)
		}
	}
}

func TestResults(t *testing.T) {
	sees := func(n uint64) experiment { return func(time.Duration) Count { return Count{n, 10} } }
	for _, c := range []struct {
		with, control uint64
		emulated      bool
		want          string
	}{{0, 1, false, Passed}, {0, 0, false, NotExercised}, {1, 0, false, Failed}, {0, 1, true, NotExercised}} {
		r := run(t.Context(), host.Machine{Emulated: c.emulated}, time.Second, quiet, []family{{"test", true, sees(c.control), []subject{{"s", sees(c.with)}}}})
		if r.Count(c.want) != 1 {
			t.Errorf("%+v: %+v", c, r.Rows)
		}
	}
}

func TestLitmusSeesAMissingFence(t *testing.T) {
	if m := host.Detect(); runtime.GOARCH != "amd64" || !raw.Assembly || m.Emulated || min(m.CPUs, runtime.GOMAXPROCS(0)) < 2 {
		t.Skip("needs two real x86 CPUs, and the assembly")
	}
	testkit.Eventually(t, "a reordering", func() bool { return storeBuffering(barrier.Write, barrier.Read)(time.Millisecond).Seen > 0 })
}
