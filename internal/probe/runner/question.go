// Package runner plans a run to fit its time, and takes the samples in shuffled
// rounds, spending the time on the comparisons that are still open.
package runner

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
)

// A Variant is one contestant.
type Variant struct {
	Name string
	// Reference marks a variant that does less than the others, or is not ours
	// to choose. It is shown for scale, and cannot win.
	Reference bool
	// New makes the state for one sample.
	New func(harness.Setup) (harness.Trial, error)
	// Sample takes one sample by its own means: in process mode, or if there is no New.
	Sample func(harness.Setup) (harness.Sample, error)
}

// An Axis lists a dimension's default values in tiers. The first tier is always
// measured. The others are measured as time allows, in order.
type Axis[T comparable] [][]T

// A RealLoad is a cell that stands for a kind of program, and is not part of the grid's
// cross product. Each of its samples is taken twice, the second time for its waits.
type RealLoad struct {
	Workers     int
	Hold, Think time.Duration // neither is zero
	Extra       string
}

// A Question is a set of variants, and the conditions to compare them under.
type Question struct {
	Name     string
	About    string
	Core     bool // bare probe asks it
	Variants []Variant
	Control  string // the variant that runs twice; the first, if this one is absent

	Modes      Axis[string]
	OtherModes []string // only on request
	Workers    func(cpus int) Axis[int]
	Thinks     Axis[time.Duration]
	// Hold goes with each default think time but zero, unless the user chose either.
	Hold time.Duration
	// SearchesHolds adds longer and longer holds, while a question by name has a side that is ahead. The user's hold or think time turns it off.
	SearchesHolds bool
	Extras        Axis[string]
	// RealLoads are measured as time allows, unless the user chose a hold or think time.
	RealLoads func(cpus int) Axis[RealLoad]

	// NeverSleeps says that a worker which is off its CPU was taken off, and so that its sample is worth taking again.
	NeverSleeps bool
	// Curve says that the variants are points of one curve, which matters more than its questions by name.
	Curve bool

	Setup time.Duration                    // beyond the workers', for each sample
	Slice func(harness.Cell) time.Duration // the shortest, if not the harness's default

	// Delays, if not nil, measures the cost in ns of each delay that the variants use.
	Delays func() map[string]float64

	// Then is measured afterwards, unless the variants were chosen by hand. Its
	// Prepare gets this question's ranking, and returns the setting under test, or "".
	Then    *Question
	Prepare func(ranking []string) (setting string)
}

// VariantNames lists q's variants.
func (q *Question) VariantNames() []string {
	names := make([]string, len(q.Variants))
	for i, v := range q.Variants {
		names[i] = v.Name
	}
	return names
}

// AllModes lists the modes that q can run in.
func (q *Question) AllModes() []string { return append(slices.Concat(q.Modes...), q.OtherModes...) }

// Names go into benchmark names, where these characters mean nothing special.
var (
	questionName = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	variantName  = regexp.MustCompile(`^[^\s/,=~\pC\pZ]+$`)
)

func (q *Question) validate() error {
	if !questionName.MatchString(q.Name) {
		return fmt.Errorf("question %q: a name is a letter and then letters, digits, '.', '-' or '_'", q.Name)
	}
	names := q.VariantNames()
	for i, name := range names {
		if !variantName.MatchString(name) {
			return fmt.Errorf("variant %q: a name is not empty, and has no space, '/', ',', '=' or '~'", name)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("question %s has two variants named %s", q.Name, name)
		}
	}
	if !slices.ContainsFunc(q.Variants, func(v Variant) bool { return !v.Reference }) {
		return fmt.Errorf("question %s has no variant that can win", q.Name)
	}
	return nil
}

// The limits on options.
const (
	DefaultTime  = time.Minute
	MaxWorkers   = 100_000
	MaxThreads   = 4096
	MaxProcesses = 1000
	MaxWork      = time.Second
)

// BareTime is how long probe measures when it is given no command: under a minute on two CPUs, and under three on the
// most, even if a survey overruns by its tenth. Each doubling of the CPUs adds cells, and makes their samples slower to start.
func BareTime(cpus int) time.Duration {
	const least, forEachDoubling, most = 54 * time.Second, 20 * time.Second, 160 * time.Second
	return min(least+forEachDoubling*time.Duration(bits.Len(uint(max(2, cpus)-1))-1), most)
}

// Options say what to measure. What is left empty gets each question's defaults.
type Options struct {
	Workers, CPUs []int
	Holds, Thinks []time.Duration
	Modes         []string
	Variants      []string
	Pin           string
	Baseline      string
	Time          time.Duration
	// Confirm measures a question's Then even if Variants is set.
	Confirm bool
	// KeepLosers measures every variant in every round, whatever is open.
	KeepLosers bool
	// Skip leaves cells out of the grid.
	Skip map[harness.Cell]bool
	// Progress is called between rounds.
	Progress func(question string, elapsed time.Duration)
}

func (o *Options) validate(questions []*Question, usable int) error {
	var variants []string
	for i, q := range questions {
		if err := q.validate(); err != nil {
			return err
		}
		if slices.ContainsFunc(questions[:i], func(other *Question) bool { return other.Name == q.Name }) {
			return fmt.Errorf("question %s is asked twice", q.Name)
		}
		for _, mode := range o.Modes {
			if !slices.Contains(q.AllModes(), mode) {
				return fmt.Errorf("question %s has no mode %q; want one of %s", q.Name, mode, strings.Join(q.AllModes(), ", "))
			}
		}
		variants = append(variants, q.VariantNames()...)
	}
	named := o.Variants
	if o.Baseline != "" {
		named = append([]string{o.Baseline}, named...)
	}
	for _, name := range named {
		if !slices.Contains(variants, name) {
			return fmt.Errorf("no variant %q in these questions on this CPU; want one of %s", name, strings.Join(unique(variants), ", "))
		}
	}
	for _, n := range o.Workers {
		if n < 1 || n > MaxWorkers {
			return fmt.Errorf("%d workers: want 1 to %d", n, MaxWorkers)
		}
	}
	for _, n := range o.CPUs {
		if n < 1 || n > usable {
			return fmt.Errorf("%d CPUs: want 1 to %d, the number that is usable here", n, usable)
		}
	}
	for _, d := range slices.Concat(o.Holds, o.Thinks) {
		if d < 0 || d > MaxWork {
			return fmt.Errorf("hold or think time %v: want 0 to %v", d, MaxWork)
		}
	}
	if o.Time < 0 {
		return errors.New("the time must be positive, such as 60s")
	}
	return nil
}

// unique drops repeats and keeps the order.
func unique[T comparable](values []T) []T {
	var out []T
	for _, v := range values {
		if !slices.Contains(out, v) {
			out = append(out, v)
		}
	}
	return out
}
