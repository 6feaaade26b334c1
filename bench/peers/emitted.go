package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/probe/emitc"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/stats"
)

// emitted builds the program that probe emit-c prints.
var emitted = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "spin")
	if err := os.WriteFile(path+".c", []byte(emitc.Source("peers")), 0o600); err != nil {
		return "", err
	}
	if out, err := exec.Command("cc", "-O2", "-pthread", "-o", path, path+".c").CombinedOutput(); err != nil {
		return "", fmt.Errorf("compiling the emitted C: %w\n%s", err, out)
	}
	return path, nil
})

const inCPrefix = "c:"

// inEmittedC has the emitted program take each sample of one of probe's variants.
func inEmittedC(question, name string) runner.Variant {
	return runner.Variant{Name: inCPrefix + name, Sample: func(c harness.Setup) (harness.Sample, error) {
		path, err := emitted()
		if err != nil {
			return harness.Sample{}, err
		}
		args := fmt.Sprintln("-q", question, "-v", name, "-w", c.Workers, "-H", int64(c.Hold), "-T", int64(c.Think), "-r", c.Round)
		out, err := exec.Command(path, strings.Fields(args)...).Output()
		if err != nil {
			return harness.Sample{}, err
		}
		runs, err := results.Read("the emitted C", bytes.NewReader(out))
		if err != nil {
			return harness.Sample{}, err
		}
		return runs[0].Questions[0].Cells[0].Series[0].Samples[0].Sample, nil
	}}
}

// emittedRaces puts each core question about spinlocks beside its twin in C.
func emittedRaces() (races []race) {
	core, _ := workload.Select() // only a name can be wrong
	for _, q := range core {
		if q.Name != "spin" && q.Name != "pgspin" {
			continue
		}
		for _, name := range q.VariantNames() {
			q.Variants = append(q.Variants, inEmittedC(q.Name, name))
		}
		q.Name, q.About = "c-"+q.Name, "does thread mode take the side that the emitted C takes?"
		q.Then, q.Setup = nil, 3*time.Millisecond // for starting the program
		races = append(races, race{Question: q, report: agreement})
	}
	return races
}

// agreement looks at each pair of variants that either language settles to be 15% apart.
func agreement(d *render.Doc, v *verdict.Verdict) {
	const gap = 1.15
	rows := [][]string{{"cell", "gaps of 15% that either settles", "on the same side in the other", "furthest apart"}}
	names := slices.DeleteFunc(slices.Clone(v.Variants), func(name string) bool { return strings.HasPrefix(name, inCPrefix) })
	for _, c := range v.Cells {
		if !c.Judged() {
			continue
		}
		var gaps, agreed int
		var furthest float64
		var example string
		for _, fast := range names {
			for _, slow := range names {
				inGo, _ := c.Ratio(fast, slow)
				inC, _ := c.Ratio(inCPrefix+fast, inCPrefix+slow)
				if !slices.ContainsFunc([]verdict.Ratio{inGo, inC}, func(r verdict.Ratio) bool { return r.Verdict == stats.Faster && r.Ratio >= gap }) {
					continue
				}
				gaps++
				if min(inGo.Ratio, inC.Ratio) > 1 {
					agreed++
				}
				if apart := math.Abs(math.Log(inGo.Ratio / inC.Ratio)); apart > furthest {
					furthest, example = apart, fmt.Sprintf("%s over %s: %.2f in C, %.2f in probe", fast, slow, inC.Ratio, inGo.Ratio)
				}
			}
		}
		rows = append(rows, []string{c.String(), fmt.Sprint(gaps), fmt.Sprint(agreed), example})
	}
	d.Table(rows)
}
