// Package shard splits a comparison among the jobs of a CI matrix, and joins what they found.
package shard

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
)

// A Shard is one of so many, from 1. The zero value is the whole.
type Shard struct {
	Index int `json:"index"`
	Of    int `json:"of"`
}

// most is far more jobs than a matrix has.
const most = 10_000

// Set reads "I/N".
func (s *Shard) Set(text string) error {
	index, of, _ := strings.Cut(text, "/")
	s.Index, _ = strconv.Atoi(index)
	if s.Of, _ = strconv.Atoi(of); !s.valid() {
		return errors.New("want I/N with I from 1 to N, such as 2/4")
	}
	return nil
}

func (s *Shard) valid() bool { return 1 <= s.Index && s.Index <= s.Of && s.Of <= most }

func (s *Shard) String() string {
	if s.Of == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Of)
}

// Type names the flag's value.
func (*Shard) Type() string { return "I/N" }

// Has reports whether the benchmark function at some place in the list of all is the shard's.
func (s *Shard) Has(place int) bool { return s.Of == 0 || place%s.Of == s.Index-1 }

// A Subject is what a run compared. All the shards of a comparison have the same.
type Subject struct {
	Base      string   `json:"base"`
	Head      string   `json:"head"`
	Edits     string   `json:"edits"`     // a digest of the source files that differ from the base
	Functions string   `json:"functions"` // and of the list that was shared out
	Bench     string   `json:"bench"`
	TestFlags []string `json:"test_flags"`
}

// A Run is all that a verdict needs, of one shard or of the whole.
type Run struct {
	Shard
	Subject     Subject
	Rules       compare.Rules
	Seed        int
	Records     []compare.Record
	Growth      map[benchin.Key][]compare.Growth
	Remarks     []notice.Notice
	Warnings    []notice.Notice
	Settle      []string
	Interrupted bool
}

// Judge gives the verdict.
func (r *Run) Judge(o compare.Options) *compare.Result {
	res := compare.Paired(r.Records, o)
	res.Seed, res.Remarks, res.Warnings = r.Seed, r.Remarks, r.Warnings
	for _, row := range res.Rows {
		if compare.Fails(row) {
			row.Growth = r.Growth[row.Key()]
		}
	}
	switch {
	case r.Of == 0: // a rule that matches nothing in one shard may match in another
		res.Remarks = slices.Concat(res.Remarks, o.Unused(res.Rows))
	case len(r.Records) == 0:
		res.Outcome, res.Ending = compare.Pass, compare.EmptyShard
	}
	if res.Outcome == compare.Inconclusive {
		res.Settle = r.Settle
	}
	if r.Interrupted {
		res.Interrupt()
	}
	return res
}

// merge joins the runs of all the shards of one comparison. The names are for errors.
func merge(runs []*Run, names []string) (*Run, error) {
	first, from := runs[0], map[int]string{}
	whole := &Run{Subject: first.Subject, Rules: first.Rules, Seed: first.Seed, Growth: map[benchin.Key][]compare.Growth{}}
	for i, r := range runs {
		if err := r.differsFrom(first); err != nil {
			return nil, fmt.Errorf("%s does not go with %s: %w", names[i], names[0], err)
		} else if other := from[r.Index]; other != "" {
			return nil, fmt.Errorf("%s and %s are both shard %v", other, names[i], &r.Shard)
		}
		from[r.Index] = names[i]
		whole.Records, whole.Interrupted = append(whole.Records, r.Records...), whole.Interrupted || r.Interrupted
		whole.Remarks, whole.Warnings = append(whole.Remarks, r.Remarks...), append(whole.Warnings, r.Warnings...)
		maps.Copy(whole.Growth, r.Growth)
		if r.Seed != first.Seed {
			whole.Seed = 0 // each has printed its own
		}
		if r.Settle != nil {
			whole.Settle = r.Settle
		}
	}
	var missing []string
	for index := 1; index <= first.Of; index++ {
		if from[index] == "" {
			missing = append(missing, strconv.Itoa(index))
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("shard %s of %d is missing", strings.Join(missing, ", "), first.Of)
	}
	return whole, nil
}

func (r *Run) differsFrom(other *Run) error {
	switch a, b := r.Subject, other.Subject; {
	case a.Head != b.Head:
		return fmt.Errorf("it is of another commit, %.12s and not %.12s", a.Head, b.Head)
	case a.Base != b.Base:
		return fmt.Errorf("its base is another commit, %.12s and not %.12s", a.Base, b.Base)
	case a.Edits != b.Edits:
		return errors.New("its working tree had other changes to the commit")
	case r.Of != other.Of:
		return fmt.Errorf("it is one of %d shards, and not of %d", r.Of, other.Of)
	case a.Functions != b.Functions || a.Bench != b.Bench || !slices.Equal(a.TestFlags, b.TestFlags):
		return errors.New("it was run with other packages, --bench or flags of go test")
	case !reflect.DeepEqual(r.Rules, other.Rules):
		return errors.New("it was run with another --threshold, --ignore or --strict")
	}
	return nil
}
