// Package race turns two sets of binaries into paired samples, within a time.
//
//  1. [Binaries.List] runs every benchmark once, to learn its name and whether it works (list.go, census.go).
//  2. [Run] takes a few rounds of every benchmark, and then more of those that are open (schedule.go, goal.go).
//     A round is one sample on each side (round.go), for a number of iterations that its first tries find (pace.go).
//
// Run starts no process itself. It asks a [Rig] for each sample.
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

	stage   int  // how many it has had
	suspect bool // every other round has a control, and not only the second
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
	ErrTooShort = errors.New("--time is too short")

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
	sample     time.Duration // how long each is timed for
}

// Run returns copies of the benchmarks, each with its rounds or its trouble. If ctx is cancelled, it returns what it has.
func Run(ctx context.Context, rig Rig, benchmarks []*Benchmark, o Options) ([]*Benchmark, error) {
	s := &scheduler{Options: o, rig: rig, layouts: map[string]int{}, random: rand.New(rand.NewPCG(uint64(o.Seed), 0)), start: time.Now().Add(-o.Spent)}
	if s.Stages == nil {
		s.Stages = Stages
	}
	for _, b := range benchmarks {
		s.benchmarks = append(s.benchmarks, &Benchmark{Record: b.Record, Seen: b.Seen})
	}
	// It ends a little after the time, so that a sample that is under way can finish.
	timed, cancel := context.WithDeadlineCause(ctx, s.start.Add(o.Time+o.Time/20), errOutOfTime)
	defer cancel()
	if err := s.measure(timed); err != nil && timed.Err() == nil {
		return nil, err
	}
	for _, b := range s.measurable() {
		if len(b.Rounds) == 0 {
			b.setAside(compare.TooSlow, notice.Notice{Kind: notice.NoSample})
		}
	}
	return s.benchmarks, nil
}

// Judge compares the benchmarks, and warns of their failures.
func Judge(benchmarks []*Benchmark, o compare.Options) *compare.Result {
	var records []compare.Record
	for _, b := range benchmarks {
		records = append(records, b.Record)
	}
	res := compare.Paired(records, o)
	res.Warnings = Failures(benchmarks)
	return res
}

func (s *scheduler) left() time.Duration { return s.Time - time.Since(s.start) }

// patience is how long one run of a benchmark may take. One that needs more cannot have enough samples.
func patience(total time.Duration) time.Duration {
	const stall = time.Second // that a busy machine may add to anything
	return max(total/10, min(stall, total/4))
}
