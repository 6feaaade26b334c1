// Package race turns two sets of binaries into paired samples, within a time.
//
//  1. [Binaries.List] runs every benchmark once, to learn its name and whether it works (list.go, census.go).
//  2. [Screen] takes a few rounds of every benchmark, and [Settle] more of those that are open (schedule.go, goal.go).
//     A round is one sample on each side (round.go), for a number of iterations that its first tries find (pace.go, fixed.go).
//
// Those two start no process themselves. They ask a [Rig] for each sample.
package race

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
)

// The sides of a round. The control is the old side in another layout.
const (
	old     = gobuild.Old
	now     = gobuild.New
	both    = gobuild.Sides
	control = both
)

// A Benchmark is what one process measures.
type Benchmark struct {
	compare.Record
	Seen [both]Sighting
	Pace

	isParallel bool // it seems to call RunParallel
	suspect    bool // every other round has a control, and not only the second
	mishaps
}

// RunsOn reports whether it works on a side.
func (b *Benchmark) RunsOn(side int) bool { return b.Seen[side%both].Fate == Ran }

func (b *Benchmark) onBothSides() bool { return b.RunsOn(old) && b.RunsOn(now) }

// A Rig takes samples.
type Rig interface {
	// Take returns the cause if ctx ends first, and benchin.ErrNoResults if the benchmark ran and reported nothing.
	Take(ctx context.Context, r Request) (*benchin.Sample, error)
	// Layouts returns how many a package has, after making as many as are wanted if that takes less than so long.
	Layouts(ctx context.Context, pkg string, want int, within time.Duration) (int, error)
}

// A Request is for one sample.
type Request struct {
	*Benchmark
	Side, Layout int
	Benchtime    string   // as for go test
	Flags        []string // any others
}

// Options say how to spend the time.
type Options struct {
	Time, Spent time.Duration // in all, and of that before the race
	Goal        Goal
	Stages      []Stage // the default if nil
	Compare     compare.Options
	Benchtime   string // the user's, or ""
	LeastRounds int
	Seed        int           // of the order of the samples
	Change      notice.Change // what the new side has
	Progress    func(benchmark string, elapsed time.Duration)
}

// The errors that are about the time.
var (
	errTimeout   = errors.New("it did not end")
	errOutOfTime = errors.New("--time is up")
)

// A scheduler is one race.
type scheduler struct {
	Options
	rig        Rig
	benchmarks []*Benchmark
	layouts    map[string]int // of each package
	random     *rand.Rand
	start      time.Time
}

// Screen returns copies of the benchmarks, with the first rounds of those that there is time for. If ctx is cancelled, it returns what it has.
func Screen(ctx context.Context, rig Rig, benchmarks []*Benchmark, o Options) ([]*Benchmark, error) {
	var copies []*Benchmark
	for _, b := range benchmarks {
		fresh := &Benchmark{Record: b.Record, Seen: b.Seen, isParallel: b.isParallel, mishaps: mishaps{passing: b.passing}}
		fresh.guessPace(o.Benchtime)
		copies = append(copies, fresh)
	}
	return copies, newScheduler(rig, copies, o).measure(ctx, true)
}

// Settle spends the rest of the time on benchmarks that Screen returned. Each then has its rounds, or its trouble.
// It may be called again, with more time.
func Settle(ctx context.Context, rig Rig, benchmarks []*Benchmark, o Options) error {
	for _, b := range benchmarks {
		if b.Trouble != nil && b.Trouble.Note.Kind == notice.DoesNotFit {
			b.Trouble = nil
		}
	}
	s := newScheduler(rig, benchmarks, o)
	err := s.measure(ctx, false)
	for _, b := range s.measurable() {
		if len(b.Rounds) < min(stats.MinValues, s.roundsAt(b, 0)) && b.Counts.Old == nil {
			b.setAside(compare.TooSlow, notice.Notice{Kind: notice.DoesNotFit, Time: RoundUp(b.Cost * time.Duration(s.roundsAt(b, 0)))})
			b.Trouble.SeemsSlower = b.onBothSides() && b.Seen[now].Wall > slowRun && b.wall[now] > 2*b.wall[old]
		}
	}
	return err
}

// slowRun is more than a process that does nothing takes, even on a busy machine.
const slowRun = 100 * time.Millisecond

// Run is Screen and then Settle.
func Run(ctx context.Context, rig Rig, benchmarks []*Benchmark, o Options) ([]*Benchmark, error) {
	began := time.Now()
	benchmarks, err := Screen(ctx, rig, benchmarks, o)
	if o.Spent += time.Since(began); err == nil {
		err = Settle(ctx, rig, benchmarks, o)
	}
	return benchmarks, err
}

func newScheduler(rig Rig, benchmarks []*Benchmark, o Options) *scheduler {
	if o.Stages == nil {
		o.Stages = Stages
	}
	return &scheduler{o, rig, benchmarks, map[string]int{}, rand.New(rand.NewPCG(uint64(o.Seed), 0)), time.Now().Add(-o.Spent)}
}

// Records returns what is known of the benchmarks.
func Records(benchmarks []*Benchmark) (records []compare.Record) {
	for _, b := range benchmarks {
		records = append(records, b.Record)
	}
	return records
}

// Judge compares the benchmarks, and warns of their failures.
func Judge(benchmarks []*Benchmark, o compare.Options) *compare.Result {
	res := compare.Paired(Records(benchmarks), o)
	res.Warnings = Failures(benchmarks)
	return res
}

func (s *scheduler) left() time.Duration { return s.Time - time.Since(s.start) }

// patience is how long one run of a benchmark may take. One that needs more cannot have enough samples.
func patience(total time.Duration) time.Duration {
	const stall = time.Second // that a busy machine may add to anything
	return max(total/10, min(stall, total/4))
}
