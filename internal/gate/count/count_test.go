package count

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

var marks = landmarks{reset: 1, start: 2, stop: 3, print: 4, parallel: 5, idle: 6, isRuntime: func(address uint64) bool { return address == 0x50 }}

// part is one of callgrind's, which has some lines and in which some landmarks ran.
func part(lines string, ran ...uint64) string {
	for _, address := range ran {
		lines += fmt.Sprintf("%#x 1\n", address)
	}
	return "events: Ir sysCount sysTime\nfn=(1) f\n" + lines + "totals: 0\n"
}

const untimed = "0x10 1000\n"

var twoBenchmarks = part(untimed, marks.reset, marks.start) + part(untimed, marks.stop) + // its first call
	part(untimed, marks.reset, marks.start) + part("", marks.stop) + part(untimed, marks.stop, marks.start) + // which stops the timer for its set-up
	part("0x10 19\ncfn=g\ncalls=2 0x40\n0x14 999\nfn=g\n0x40 300 2 7\n0x50 4 9\n", marks.stop) +
	part(untimed, marks.print, marks.reset, marks.start) + part(untimed, marks.reset) + part("", marks.parallel, marks.idle) + part("", marks.start, marks.stop) + part(untimed, marks.print)

func TestOnlyTheTimedPartOfTheLastCallCounts(t *testing.T) {
	all, err := readTallies(strings.NewReader(twoBenchmarks), marks)
	if err != nil || len(all) != 2 {
		t.Fatal(all, err)
	}
	a, b := all[0], all[1]
	if a.instructions != 325 || a.stops != 2 || a.systemCalls != 2 || a.Calls[Edge{0x14, 0x40}] != 2 || a.parallel || b.instructions != 4 || !b.parallel || b.idles != 1 {
		t.Errorf("%+v\n%+v", a, b)
	}
}

func FuzzCallgrind(f *testing.F) {
	f.Add(twoBenchmarks)
	f.Fuzz(func(t *testing.T, text string) {
		if all, _ := readTallies(strings.NewReader(text), marks); len(all) > strings.Count(text, "totals:") {
			t.Errorf("%d tallies", len(all))
		}
	})
}

func TestWhatIsCountedAndHowOften(t *testing.T) {
	var wobble, jolts atomic.Int32
	steady := func(before, after float64) func(int, int) *tally {
		return func(side, n int) *tally { return &tally{instructions: [...]float64{before, after}[side] * float64(n)} }
	}
	subjects := map[string]struct {
		ns    float64
		fixed time.Duration
		tally func(side, iterations int) *tally
		want  string
	}{
		"same":   {100, 0, steady(100, 100.5), "[100] [100.5]"},
		"less":   {100, 0, steady(100, 90), "[100 100] [90 90]"},
		"more":   {100, 0, steady(100, 110), "[100 100 100] [110 110 110]"},
		"fixed":  {100, time.Second, func(_, n int) *tally { return &tally{instructions: 1e9 + 50*float64(n)} }, "[50] [50]"},
		"wavers": {100, 0, func(_, n int) *tally { return &tally{instructions: float64(n) * float64(10+wobble.Add(1))} }, "wavers"},
		"jolted": {100, 0, func(side, n int) *tally {
			t := steady(100, 110)(side, n)
			if side == 0 && jolts.Add(1) == 2 {
				t.instructions += 50_000
			}
			return t
		}, "[100 100 100] [110 110 110]"},
		"long":    {21e6, 0, nil, "over 20ms"},
		"stops":   {100, 0, func(_, n int) *tally { return &tally{instructions: 1, stops: n + 1} }, "stops its timer"},
		"sleeps":  {100, 0, func(_, n int) *tally { return &tally{instructions: 1, idles: float64(n)} }, "waits"},
		"calls":   {1000, 0, func(_, n int) *tally { return &tally{instructions: 1, systemCalls: float64(n)} }, "waits"},
		"crashes": {100, 0, nil, "boom"},
	}
	var benchmarks []*race.Benchmark
	for name, s := range subjects {
		b := &race.Benchmark{Pace: race.Pace{Iterations: int(1e7 / s.ns), Fixed: s.fixed}}
		b.Name, b.Rounds = name, []compare.Round{{Old: synthetic.Timed(name, 1, s.ns), New: synthetic.Timed(name, 1, s.ns)}}
		benchmarks = append(benchmarks, b)
	}
	results := NewPlan(benchmarks, compare.Options{}).run(t.Context(), func(_ context.Context, jobs []*job, side, iterations int) (map[*job]*tally, error) {
		all := map[*job]*tally{}
		for _, j := range jobs {
			if subjects[j.Name].tally == nil {
				return nil, errors.New("boom")
			}
			all[j] = subjects[j.Name].tally(side, iterations)
		}
		return all, nil
	}, time.Hour, func(string, time.Duration) {})
	for _, b := range benchmarks {
		res := results[b]
		t.Run(b.Name, func(t *testing.T) {
			testkit.Has(t, fmt.Sprint(res.Old, res.New, render.Notices(res.Method)), subjects[b.Name].want)
		})
	}
}
