// Package advice has the result of probe try, apart from the machinery that reaches it.
package advice

import (
	"math"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// Deadlock is the outcome when there is a report. The others are package compare's.
const Deadlock compare.Outcome = "deadlock"

// A Result has the rows of the race that decided: that of the advised swaps together, or else the hottest lock's.
type Result struct {
	Outcome  compare.Outcome
	Ending   Ending
	Warnings []notice.Notice
	Settle   []string // the words of a command that would settle what is open

	Locks   []*Lock  // the hottest first
	Others  []*Other // likewise
	Raced   notice.Change
	Rows    []*compare.Row
	Unsure  *compare.Row // in which the advised swaps could lose most
	Setting Finding

	Patch    []byte
	Commands [][]string // that go with it

	Packages                         []string // that the user named
	Bench                            string
	Source                           Source
	Benchmarks, Profiled, Concurrent int  // the last are among those that were profiled
	HasConcurrent                    bool // a benchmark, somewhere in the module
	OneCPU                           bool
	Yardstick                        string // the name of a hot spot that only tests have

	HoldsFile    string
	HoldsProfile []byte
	Holds        []Held // the longest first

	Watched, Passed, Failed int // locks, and tests

	Hunt *Hunt // for deadlocks, or nil
}

// A Source is where the hot spots were looked for.
type Source int

// The sources.
const (
	Benchmarks Source = iota
	Profiles          // that the user brought
	Load
)

// An Ending is how far a run got.
type Ending int

// The endings.
const (
	Interrupted Ending = iota
	NoLocks
	NoneSwappable
	NoBenchmark
	NoContention
	Advised
	SettingRaced
	Tested
	HoldsTimed
)

// A Lock is one that the module declares.
type Lock struct {
	Name     string `json:"name"`
	Position string `json:"position"`
	Type     string `json:"type"`
	Exported bool   `json:"exported"` // other modules can see its type

	WaitShare float64 `json:"wait_share"` // of all the waiting, for locks and for the others
	Hot       bool    `json:"hot"`        // or named by --only
	Advice    string  `json:"advice"`
	*Gain             // if it is advised
	// These are for a hot one: the type that its profiles suggest, and the hold that its waiters are behind.
	WorthTrying string `json:"worth_trying,omitempty"`
	Hold        *Hold  `json:"hold,omitempty"`
	Inferred    bool   `json:"-"` // that it is hot
	Stalls      bool   `json:"-"` // its cache line moves, and hardly anybody queues

	Why      Why            `json:"-"`
	Obstacle *notice.Notice `json:"-"` // to changing its type
	// Trials are its first races. Grounds are those that the advice rests on, as they stand after confirming.
	Trials  []Trial `json:"-"`
	Grounds []Trial `json:"-"`
}

// A Hold is the one that most of the waiting for a lock is behind.
type Hold struct {
	Function string  `json:"function"`
	Position string  `json:"position"`          // where it begins
	AtEnd    bool    `json:"at_end,omitempty"`  // or ends, if it begins in another function
	Busiest  string  `json:"busiest,omitempty"` // the line in it that takes most CPU time
	Share    float64 `json:"wait_share"`        // of that waiting
}

// A Held is all the holds that begin on one line.
type Held struct {
	Lock        string  `json:"lock"` // "" if it has no name
	Mode        string  `json:"mode"`
	Function    string  `json:"function"`
	Position    string  `json:"position"`
	Holds       float64 `json:"holds"`
	Nanoseconds float64 `json:"nanoseconds"`
}

// An Other is a hot spot that is not a lock of the module's own.
type Other struct {
	Name      string  `json:"name"`
	Position  string  `json:"position"`
	Kind      string  `json:"kind"`
	WaitShare float64 `json:"wait_share"`
	Measured  bool    `json:"measured"`         // that this is the cause; otherwise it is inferred
	HotIn     string  `json:"hot_in,omitempty"` // a benchmark
	*Gain             // by padding

	Part float64       `json:"-"` // of the time of the load in which it is hottest
	Cure notice.Notice `json:"-"`
}

// The kinds of Other.
const (
	Atomic       = "atomic"
	FalseSharing = "false-sharing"
	Channel      = "channel"
	Dependency   = "dependency"
)

// The advice that is not the name of a type.
const (
	Keep    = "keep"
	Unknown = "unknown"
)

// Switches reports whether the advice is to change the lock's type.
func (l *Lock) Switches() bool { return l.Advice != Keep && l.Advice != Unknown }

// Why is the reason for a lock's advice.
type Why int

// The reasons.
const (
	NotMeasured Why = iota
	NotNamed        // by --only
	NothingHot
	Cold
	OnlyInTests
	Fixed
	CrowdedOut // by hotter locks
	NotTried
	NothingToRace    // it on
	ColdInBenchmarks // though it is hot in the profiles that the user brought
	Watched          // for deadlocks, as the type of its first ground
	NoWinner
	Confirmed
	ConfirmedWithOthers
)

// A Gain is how many times faster one benchmark is with a swap.
type Gain struct {
	Benchmark string      `json:"benchmark"`
	Times     float64     `json:"gain"`
	Interval  *[2]float64 `json:"gain_interval"`
}

// GainOf returns a row's.
func GainOf(r *compare.Row) *Gain {
	estimate, least, most := r.SpeedUp()
	g := &Gain{Benchmark: r.Name, Times: min(estimate, math.MaxFloat64)}
	if least > 0 && !math.IsInf(most, 0) {
		g.Interval = &[2]float64{least, most}
	}
	return g
}

// A Trial is the race of one lock alone, with one type.
type Trial struct {
	Type string
	Finding
}

// Broken is a Finding's verdict if a benchmark fails, or does not build. The others are those on a row.
const Broken compare.Verdict = "broken"

// A Finding is what one race showed.
type Finding struct {
	Verdict compare.Verdict
	Basis   Basis
	Row     *compare.Row    // that it is about, or nil
	Race    *compare.Result // nil if there was none
	Detail  string          // from the compiler
	Recheck *Finding        // of a gain, which did not confirm it
}

// Rows returns those of the race.
func (f Finding) Rows() []*compare.Row {
	if f.Race == nil {
		return nil
	}
	return f.Race.Rows
}

// A Basis is why a Finding has its verdict.
type Basis int

// The bases. The first seven have a row.
const (
	Shown Basis = iota
	NoGain
	SmallGain // at most, though perhaps over the threshold
	MayBeLoss
	MayBeGain
	GainInDoubt // since the race as a whole did not pass
	Fails
	Unbuilt
	NotLinked
	NoTime
	NothingCompared
)

// A Hunt is what the search for deadlocks found.
type Hunt struct {
	Reports        []deadlock.Report // the surest first
	Ignored        int               // other reports, which a rule silences
	Idle           int               // goroutines that were only left waiting on a channel
	Passed, Failed int               // tests, in the plain run
	Slow, Unbuilt  int               // packages
	Shaken, Seed   int               // runs of a package's tests
	Census         Census
	Blind          bool // there are locks, and none that the user asked about was watched
	Warnings       []notice.Notice
}

// A Census counts the locks.
type Census struct {
	Watched   int `json:"watched"`
	Fixed     int `json:"fixed"`      // they cannot be swapped
	NotChosen int `json:"not_chosen"` // by --only
	Unlinked  int `json:"unlinked"`   // by the tests that ran
	Foreign   int `json:"in_other_modules"`

	Modules []string `json:"modules,omitempty"` // that have those
	Untaken []string `json:"untaken,omitempty"` // the names of those that were watched, and that no test took
}
