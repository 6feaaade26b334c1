package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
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
	return runner.Variant{Name: name, Sample: func(c harness.Setup) (s harness.Sample, err error) {
		path, err := driver()
		if err != nil {
			return s, err
		}
		if c.Mode == harness.Goroutine {
			c.Mode = harness.Thread
		}
		args := fmt.Sprintln(name, c.Mode, c.Workers, int64(c.Slice()), harness.Steps(c.Think), c.Param(), harness.Steps(c.Hold))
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
	return []race{locks}
}
