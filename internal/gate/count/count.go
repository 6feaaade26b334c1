// Package count counts the instructions of an operation, by running a benchmark under valgrind's callgrind.
// A count hardly varies from run to run, however busy the machine is. It sees no cache miss, no contention and no waiting.
//
//  1. Each benchmark is counted once on each side. Several share a process, whose start-up may cost more than they do.
//  2. Those whose sides differ are counted again, to see whether they only waver (job.go).
package count

import (
	"cmp"
	"context"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
)

// Available reports whether valgrind is installed.
func Available() bool {
	_, err := exec.LookPath("valgrind")
	return err == nil
}

// A Result is what came of counting one benchmark.
type Result struct {
	compare.Counts
	Method   []notice.Notice        // why it has no counts, or what they leave out
	Profiles [gobuild.Sides]Profile // of an operation
}

// A Plan is the benchmarks that have been timed, and gate. Those that a count may decide come first.
type Plan []*job

// NewPlan goes by the rounds so far.
func NewPlan(benchmarks []*race.Benchmark, o compare.Options) (plan Plan) {
	rows := race.Judge(benchmarks, o).ByBenchmark()
	for _, b := range benchmarks {
		if j := newJob(b, rows[b.Benchmark], o); j != nil {
			plan = append(plan, j)
		}
	}
	later := map[bool]int{true: 1}
	slices.SortStableFunc(plan, func(a, b *job) int {
		return cmp.Or(later[a.settled]-later[b.settled], later[!a.RunsChange]-later[!b.RunsChange], cmp.Compare(a.perOp, b.perOp))
	})
	return plan
}

// A counter runs some benchmarks of one package in one process, and returns a tally for each.
type counter func(ctx context.Context, jobs []*job, side, iterations int) (map[*job]*tally, error)

// Run counts for at most so long. Several processes run at once, which does not change their counts.
func (plan Plan) Run(ctx context.Context, bin race.Binaries, limit time.Duration, progress func(string, time.Duration)) map[*race.Benchmark]Result {
	return plan.run(ctx, underCallgrind(bin), limit, progress)
}

func (plan Plan) run(ctx context.Context, count counter, limit time.Duration, progress func(string, time.Duration)) map[*race.Benchmark]Result {
	const mostAtOnce = 8 // each takes some hundred megabytes
	began, slots := time.Now(), make(chan struct{}, min(runtime.GOMAXPROCS(0), mostAtOnce))
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// Each pass takes what is wanted for a share of the time, so that a suite that is too large still gets its second looks.
	for batches := plan.batches(); len(batches) > 0 && ctx.Err() == nil; batches = plan.batches() {
		var running sync.WaitGroup
		for passBegan := time.Now(); len(batches) > 0 && time.Since(passBegan) < limit/4; batches = batches[1:] {
			progress(batches[0][0].Name, time.Since(began))
			for side := range gobuild.Sides {
				slots <- struct{}{}
				batch := batches[0]
				running.Go(func() {
					defer func() { <-slots }()
					take(ctx, count, batch, side)
				})
			}
		}
		running.Wait()
		for _, j := range plan {
			j.lengthenIfWavering()
		}
	}
	results := map[*race.Benchmark]Result{}
	for _, j := range plan {
		results[j.Benchmark] = j.result()
	}
	return results
}

// batches groups the jobs that want a count and can share a process. A second look comes
// first if it may find a regression, and otherwise last.
func (plan Plan) batches() (batches [][]*job) {
	// A batch is lost if the time ends in it. With these it takes a few seconds, or a few times as long as its start-up.
	const mostJobs, mostLoops = 8, 24 * time.Millisecond
	turn := func(j *job) int {
		switch {
		case len(j.counts(gobuild.Old)) == 0:
			return 1
		case j.change() > j.threshold:
			return 0
		}
		return 2
	}
	wanted := slices.DeleteFunc(slices.Clone(plan), func(j *job) bool { return !j.wantsMore() })
	slices.SortStableFunc(wanted, func(a, b *job) int { return turn(a) - turn(b) })
	for _, j := range wanted {
		i := slices.IndexFunc(batches, func(batch []*job) bool {
			first, loops := batch[0], j.loop()
			for _, other := range batch {
				loops += other.loop()
			}
			return first.Package == j.Package && first.iterations == j.iterations && turn(first) == turn(j) && len(batch) < mostJobs && loops <= max(mostLoops, 2*first.Seen[gobuild.New].Wall)
		})
		if i < 0 {
			i, batches = len(batches), append(batches, nil)
		}
		batches[i] = append(batches[i], j)
	}
	return batches
}

// take counts a batch on one side. If that fails, it counts each alone, so that one bad benchmark costs the others nothing.
func take(ctx context.Context, count counter, batch []*job, side int) {
	iterations := batch[0].iterations
	long, err := count(ctx, batch, side, iterations)
	var short map[*job]*tally
	if sloped := slices.DeleteFunc(slices.Clone(batch), func(j *job) bool { return !j.slope }); err == nil && len(sloped) > 0 {
		short, err = count(ctx, sloped, side, few)
	}
	for _, j := range batch {
		switch {
		case err == nil && j.slope:
			j.tallies[side] = append(j.tallies[side], long[j].perOperation(short[j], iterations-few))
		case err == nil:
			j.tallies[side] = append(j.tallies[side], long[j].perOperation(newTally(), iterations))
		case ctx.Err() != nil:
		case len(batch) > 1:
			take(ctx, count, []*job{j}, side)
		default:
			j.errs[side] = err
		}
	}
}
