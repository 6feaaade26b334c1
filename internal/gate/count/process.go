package count

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
)

// underCallgrind returns the counter that runs the plain binaries.
func underCallgrind(bin race.Binaries) counter {
	return func(ctx context.Context, jobs []*job, side, iterations int) (map[*job]*tally, error) {
		var patterns []string
		for _, j := range jobs {
			patterns = append(patterns, j.Pattern())
		}
		pair := bin.Pair(jobs[0].Package)
		table, err := pair.Sides[side].LineTable()
		if err != nil {
			return nil, err
		}
		path := bin.Scratch()
		defer os.Remove(path)
		launch := gobuild.Launch{
			Side: side, Layout: gobuild.Plain, Tool: callgrind(path),
			Flags: []string{"-test.bench=" + strings.Join(patterns, "|"), "-test.skip=" + bin.Skip, fmt.Sprintf("-test.benchtime=%dx", iterations), "-test.cpu=1"},
			// This turns off all that goes by the clock or by chance: other Ps, the collector, preemption by signal, and the
			// sampling of allocations. The limit brings the collector back before garbage fills the machine.
			Env: []string{"GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=1GiB", gobuild.Debug("asyncpreemptoff=1,memprofilerate=0")},
		}
		var out child.Transcript
		if err := bin.Run(ctx, pair, launch, &out); err != nil {
			const most = 200 // characters, since it goes in a table
			return nil, fmt.Errorf("%w%.*s", err, most, out.Excerpt())
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		tallies, err := readTallies(file, findLandmarks(table))
		if err != nil {
			return nil, err
		}
		return assign(jobs, out.String(), tallies)
	}
}

// assign gives each job its tally. They come in the order of the results that the process printed.
func assign(jobs []*job, output string, tallies []*tally) (map[*job]*tally, error) {
	var names []string
	_, err := benchin.Read("its output", strings.NewReader(output), benchin.Handler{
		Config: func(string, string) error { return nil },
		Result: func(_ string, r *benchfmt.Result) error {
			names = append(names, string(r.Name))
			return nil
		},
	})
	if err != nil || len(names) != len(tallies) || slices.ContainsFunc(tallies, func(t *tally) bool { return t.stops == 0 }) {
		return nil, cmp.Or(err, errors.New("callgrind could not follow the timer"))
	}
	assigned := map[*job]*tally{}
	for _, j := range jobs {
		i := slices.Index(names, j.Name)
		if i < 0 {
			return nil, errors.New("it gave no result on one P")
		}
		assigned[j] = tallies[i]
	}
	return assigned, nil
}
