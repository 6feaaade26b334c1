package procs

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"runtime"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/sys/affinity"
)

// ServeIfWorker returns at once, unless this process was started as a worker. Then it never does.
func ServeIfWorker(find func(name string) Workload) {
	setting := os.Getenv(workerVariable)
	if setting == "" {
		return
	}
	signal.Ignore(os.Interrupt) // Ctrl-C is for the leader, which finishes the sample
	runtime.GOMAXPROCS(2)       // one to work, one to notice the leader's end
	fmt.Fprintln(os.Stderr, "probe worker:", serve(setting, find))
	os.Exit(1)
}

func serve(setting string, find func(name string) Workload) error {
	var workers int
	if _, err := fmt.Sscanf(setting, "%d:", &workers); err != nil {
		return err
	}
	c, err := attach(setting[len(fmt.Sprint(workers))+1:], workers)
	if err != nil {
		return err
	}
	jobs := make(chan job)
	go func() {
		for dec := json.NewDecoder(os.Stdin); ; {
			var j job
			if dec.Decode(&j) != nil {
				os.Exit(0) // the leader is gone, however that came about
			}
			jobs <- j
		}
	}()
	for used := (harness.Usage{}); err == nil; {
		if err = json.NewEncoder(os.Stdout).Encode(used); err == nil {
			j := <-jobs
			used, err = c.work(j, find(j.Workload))
		}
	}
	return err
}

func (c crew) work(j job, wl Workload) (harness.Usage, error) {
	if cpus := j.Setup.On; len(cpus) > 0 {
		if j.Setup.Pin != "" {
			cpus = cpus[j.ID%len(cpus):][:1]
		}
		restore, err := affinity.ConfineProcess(cpus)
		if err != nil {
			return harness.Usage{}, err
		}
		defer restore()
	}
	before := harness.ReadUsage()
	c.gate.Run(j.Setup, c.gate.NewWorker(j.Setup, j.ID, &c.tallies[j.ID]), func(w *harness.Worker) {
		wl.Loop(w, Env{j.Setup, c.state(wl, j.Setup), c.region})
	})
	return harness.ReadUsage().Sub(before), nil
}
