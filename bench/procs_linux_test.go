package bench_test

import (
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spinwright/spinwright/bench"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func runBriefly(t *testing.T) {
	o := bench.Options{Time: 100 * time.Millisecond, Workers: []int{1}, Think: []time.Duration{0}, Modes: []string{"goroutine"}}
	_, err := bench.Run(t.Context(), o, counting)
	testkit.Must(t, err)
}

func TestGOMAXPROCSThatWasSetIsRestored(t *testing.T) {
	defer runtime.SetDefaultGOMAXPROCS()
	want := runtime.NumCPU() + 3
	runtime.GOMAXPROCS(want)
	if runBriefly(t); runtime.GOMAXPROCS(0) != want {
		t.Errorf("GOMAXPROCS is %d, and was %d", runtime.GOMAXPROCS(0), want)
	}
}

// A narrower affinity mask stands for a lower quota, which a test cannot set. The runtime follows both alike.
func TestGOMAXPROCSFollowsTheMachineAfterARun(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 || os.Getenv("GOMAXPROCS") != "" {
		t.Skip("GOMAXPROCS cannot fall")
	}
	runBriefly(t)
	var all, one unix.CPUSet
	testkit.Must(t, unix.SchedGetaffinity(0, &all))
	for cpu := 0; one.Count() == 0; cpu++ {
		if all.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	confine := func(set *unix.CPUSet) {
		threads, err := os.ReadDir("/proc/self/task")
		testkit.Must(t, err)
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			_ = unix.SchedSetaffinity(id, set) // a thread may have ended
		}
	}
	defer runtime.SetDefaultGOMAXPROCS()
	defer confine(&all)
	confine(&one)
	testkit.Eventually(t, "GOMAXPROCS to fall to 1", func() bool { return runtime.GOMAXPROCS(0) == 1 })
}
