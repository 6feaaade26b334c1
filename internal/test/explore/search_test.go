package explore

import (
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestTriesEveryInterleavingOnce(t *testing.T) {
	orders := map[string]int{}
	Search(func() {
		var order string
		for _, name := range []string{"a", "b"} {
			Go(func() {
				for range 3 {
					Step()
					order += name
				}
			})
		}
		Join()
		orders[order]++
	}, 1_000_000, 0, 0)
	if len(orders) != 20 { // 6 choose 3
		t.Errorf("%d orders: %v", len(orders), orders)
	}
}

func TestFindsEachKindOfFailureAndReplaysIt(t *testing.T) {
	for want, scenario := range map[string]func(){
		"no update is lost": func() {
			n := new(uint32)
			for range 2 {
				Go(func() { Store(n, Load(n, SeqCst)+1, SeqCst) })
			}
			Join()
			Assert(*n == 2, "no update is lost")
		},
		"ordered after the last write": func() {
			data, flag := new(Data), new(uint32)
			Go(func() {
				data.Set(1)
				Store(flag, 1, Relaxed)
			})
			if Load(flag, SeqCst) == 1 {
				data.Get()
			}
		},
		"the payload has arrived": func() {
			payload, got, flag := make([]byte, 2), make([]byte, 2), new(uint32)
			Go(func() {
				Copy(payload, []byte("hi"))
				Store(flag, 1, Relaxed)
			})
			if Load(flag, SeqCst) == 1 {
				Copy(got, payload)
				Assert(string(got) == "hi", "the payload has arrived")
			}
		},
		"deadlock\n\tthread 0 waits at explore/search_test.go": func() { Block(func() bool { return false }, 0) },
		"lost wake-up": func() {
			Set().NoRescue = true
			Block(func() bool { return false }, time.Millisecond)
		},
		"livelock": func() {
			for word := new(uint32); Load(word, SeqCst) == 0; {
				Yield()
			}
		},
		"panic: oops": func() { Go(func() { panic("oops") }) },
		"it did not die halfway": func() {
			p, word := new(Process), new(uint32)
			p.Go(func() {
				defer Store(word, 0, SeqCst)
				Store(word, 1, SeqCst)
			})
			Go(p.Kill)
			Join()
			Assert(*word == 0, "it did not die halfway")
		},
	} {
		for _, depthFirst := range []int{0, 10_000} { // at random, and in order
			f := Search(scenario, depthFirst, 10_000-depthFirst, 1).Failure
			if f == nil {
				t.Errorf("%q was not found", want)
				continue
			}
			again, err := Replay(scenario, f.Schedule)
			testkit.Must(t, err)
			testkit.Has(t, f.Reason+strings.Join(f.Trace, "\n"), want, "explore/search_test.go:")
			if again.Reason != f.Reason || len(again.Trace) != len(f.Trace) {
				t.Errorf("%q replays as %q", f.Reason, again.Reason)
			}
		}
	}
}

func TestCountsWhatOnlyATimerRescued(t *testing.T) {
	r := Search(func() {
		var asleep, woken bool
		flag := new(uint32)
		Go(func() {
			Store(flag, 1, SeqCst)
			woken = asleep
		})
		if Load(flag, SeqCst) == 0 {
			Step() // a wake-up that comes here is lost
			asleep = true
			Block(func() bool { return woken }, time.Millisecond)
		}
	}, 10_000, 0, 0)
	if r.Failure != nil || r.Rescued == 0 || r.Rescued == r.Schedules {
		t.Errorf("%+v", r)
	}
}

func TestNoticesStateThatOutlastsARun(t *testing.T) {
	options := 2
	r := Search(func() {
		options++
		Choose(options)
	}, 100, 0, 0)
	if r.Failure == nil || !strings.Contains(r.Failure.Reason, "outlasts") {
		t.Errorf("%+v", r)
	}
}

func FuzzReplay(f *testing.F) {
	f.Add("0=1,3=1")
	f.Add("1=-1,,=")
	f.Fuzz(func(t *testing.T, schedule string) {
		failure, err := Replay(func() { Go(Step) }, Schedule(schedule))
		if err == nil && failure != nil && !strings.Contains(failure.Reason, "not the one") {
			t.Error(failure.Reason)
		}
	})
}
