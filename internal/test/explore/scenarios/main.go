//go:build explore

// Scenarios is what the explorer tries on the library. Each file has one package's,
// and adds them to the list. It works only as internal/cmd/explore builds it.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
)

// A scenario is a small program that must pass under every schedule.
type scenario struct {
	name string
	// thousands is how many runs it gets, at an effort of 1. Half are depth-first.
	thousands int
	run       func()
}

func all() []scenario {
	return slices.Concat(tasScenarios(), condScenarios(), lwlockScenarios(), shardedScenarios(), reuseScenarios(), queueScenarios(), registerScenarios(), sumScenarios(), rcuScenarios(), logScenarios(), shmScenarios())
}

func main() {
	only := flag.String("run", "", "try only the scenarios that match `REGEXP`")
	effort := flag.Float64("effort", 1, "multiply the number of schedules by this")
	seed := flag.Uint64("seed", 1, "for the random schedules")
	replay := flag.String("replay", "", "run one `SCENARIO@SCHEDULE`, as a failure prints it")
	flag.Parse()
	debug.SetGCPercent(1000) // each run leaves a little garbage, and almost nothing lives

	var passed bool
	pattern, err := regexp.Compile(*only)
	if err == nil && *replay != "" {
		passed, err = replayOne(*replay)
	} else if err == nil {
		passed, err = search(pattern, *effort, *seed)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "explore:", err)
		os.Exit(2)
	}
	if !passed {
		os.Exit(1)
	}
}

func search(only *regexp.Regexp, effort float64, seed uint64) (passed bool, err error) {
	chosen := slices.DeleteFunc(all(), func(s scenario) bool { return !only.MatchString(s.name) })
	runs := func(s scenario) int { return int(effort * float64(s.thousands) * 1000 / 2) }
	if len(chosen) == 0 || runs(chosen[0]) < 1 {
		return false, fmt.Errorf("nothing to run: no scenario matches %q, or the effort is too small", only)
	}
	var schedules, failures int
	const row = "%-24s %9v %16v %17v %7v\n"
	fmt.Printf(row, "scenario", "schedules", "all with up to", "saved by a timer", "time")
	for _, s := range chosen {
		start := time.Now()
		r := explore.Search(s.run, runs(s), runs(s), seed)
		exhausted := "-"
		if r.Exhausted >= 0 {
			exhausted = fmt.Sprint(r.Exhausted, " preemptions")
		}
		fmt.Printf(row, s.name, r.Schedules, exhausted, r.Rescued, time.Since(start).Round(time.Millisecond))
		schedules += r.Schedules
		if r.Failure != nil {
			failures++
			report(s.name, r.Failure)
		}
	}
	if failures > 0 {
		fmt.Printf("%d of %d scenarios failed\n", failures, len(chosen))
	}
	fmt.Println(schedules, "schedules")
	return failures == 0, nil
}

func replayOne(text string) (passed bool, err error) {
	name, schedule, _ := strings.Cut(text, "@")
	scenarios := all()
	i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
	if i < 0 {
		return false, fmt.Errorf("no scenario %q", name)
	}
	failure, err := explore.Replay(scenarios[i].run, explore.Schedule(schedule))
	if failure != nil {
		report(name, failure)
	} else if err == nil {
		fmt.Println("That schedule passes.")
	}
	return failure == nil, err
}

func report(name string, f *explore.Failure) {
	// A livelock's trace is thousands of lines, of which the start and the end tell.
	const atEachEnd = 150
	for i, line := range f.Trace {
		if i < atEachEnd || i >= len(f.Trace)-atEachEnd {
			fmt.Printf("%5d  %s\n", i+1, line)
		}
	}
	fmt.Printf("--- FAIL: %s: %s\n", name, f.Reason)
	fmt.Printf("To see it again: go run ./internal/cmd/explore -replay '%s@%s'\n\n", name, f.Schedule)
}
