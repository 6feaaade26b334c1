package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/runner"
	"github.com/spinwright/spinwright/internal/verdict"
)

var scratch string // a folder that lasts for the run

var driver = sync.OnceValues(func() (string, error) {
	include, err := exec.Command("pg_config", "--includedir-server").Output()
	if err != nil {
		return "", fmt.Errorf("finding PostgreSQL's headers (install postgresql-server-dev-all): %w", err)
	}
	_, source, _, _ := runtime.Caller(0)
	path := filepath.Join(scratch, "driver")
	out, err := exec.Command("cc", "-O2", "-Wall", "-pthread", "-isystem", strings.TrimSpace(string(include)),
		"-o", path, filepath.Join(filepath.Dir(source), "driver", "driver.c")).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("compiling the C driver (install libck-dev): %w\n%s", err, out)
	}
	return path, nil
})

// inC takes its samples with the C driver, whose workers are threads or processes.
func inC(name string) runner.Variant {
	return runner.Variant{Name: name, Sample: func(c harness.Cell, _ []int) (s harness.Sample, err error) {
		path, err := driver()
		if err != nil {
			return s, err
		}
		if c.Mode == harness.Goroutine {
			c.Mode = harness.Thread
		}
		args := fmt.Sprintln(strings.TrimPrefix(name, "c:"), c.Mode, c.Workers, int64(c.Slice()), harness.Steps(c.Think), c.Param())
		out, err := exec.Command(path, strings.Fields(args)...).Output()
		if err == nil {
			_, err = fmt.Sscan(string(out), &s.Ops, &s.NsPerOp)
			s.NsPerOp /= float64(s.Ops)
		}
		return s, err
	}}
}

func cRaces() []race {
	ours := builtin("lock", "tas.Lock")
	locks := question("c-lock", "tas.Lock with goroutines, against itself with threads and C locks with threads",
		harness.Goroutine, []int{1, 2, 64}, someWork, ours, inThreads("threads", ours))
	for _, name := range []string{"ck-fas", "ck-fas-backoff", "ck-cas", "ck-ticket", "ck-mcs", "glibc-mutex", "glibc-spin", "pg-tas", "pg-spinlock"} {
		locks.Variants = append(locks.Variants, inC(name))
	}
	locks.Setup = 30 * time.Millisecond // threads get longer slices

	spin := question("c-spin", "does probe's thread mode put the spin loops in the order that C does?",
		harness.Thread, []int{1, 2, 4, 16}, []time.Duration{0, 200 * time.Nanosecond})
	for _, p := range raw.Pairs() {
		if !slices.Contains([]raw.Delay{raw.TPause, raw.SB, raw.WFE}, p.Delay) {
			spin.Variants = append(spin.Variants, builtin("spin", p.String()), inC("c:"+p.String()))
		}
	}
	spin.Setup, spin.report = 3*time.Millisecond, agreement
	return []race{locks, spin}
}

func count(b bool) int { return map[bool]int{true: 1}[b] }

// agreement counts the pairs that C tells apart by over 20%, and those of them that probe reverses.
func agreement(d *render.Doc, v *verdict.Verdict) {
	rows := [][]string{{"workers", "gaps over 20% in C", "of them beyond doubt", "probe's estimate is the other way", "probe's verdict is", "largest disagreement"}}
	names := slices.DeleteFunc(slices.Clone(v.Variants), func(name string) bool { return strings.HasPrefix(name, "c:") })
	for _, c := range v.Cells {
		var gaps, sure, estimates, verdicts int
		worst, largest := 1.0, "none"
		for _, slow := range names {
			for _, fast := range names {
				if inC := c.Ratio("c:"+slow, "c:"+fast); inC > 1.2 {
					ours := c.Ratio(slow, fast)
					gaps, sure = gaps+1, sure+count(c.Slower("c:"+slow, "c:"+fast))
					estimates, verdicts = estimates+count(ours < 1), verdicts+count(c.Slower(fast, slow))
					if ours < worst {
						worst, largest = ours, fmt.Sprintf("%s over %s: %.2f in C, %.2f in probe", slow, fast, inC, ours)
					}
				}
			}
		}
		rows = append(rows, []string{c.String(), fmt.Sprint(gaps), fmt.Sprint(sure), fmt.Sprint(estimates), fmt.Sprint(verdicts), largest})
	}
	d.Table(rows)
}
