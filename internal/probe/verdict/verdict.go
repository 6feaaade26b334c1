// Package verdict turns samples into conclusions. It is a pure function of the
// samples, so saved results give the verdicts that the run gave. Package render puts them into words.
//
// Each step uses only the one before:
//
//  1. distance.go splits a cell's rounds by the distance between the CPUs.
//  2. evidence.go gives one interval for each pair of variants in each such cell.
//  3. cell.go stars the variants that no interval shows to be slower.
//  4. contest.go reads one pair's intervals over all cells.
//  5. answers.go, gain.go, winner.go and recommend.go read contests.
package verdict

import (
	"slices"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/cores"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A Report is everything that the runs of one machine show.
type Report struct {
	Schema         int             `json:"schema"`
	Machine        host.Machine    `json:"machine"`
	Harness        string          `json:"harness,omitempty"`
	RunCount       int             `json:"runs"`
	Verdicts       []*Verdict      `json:"verdicts"`
	Recommendation *Recommendation `json:"recommendation,omitempty"`

	Runs []*results.Run `json:"-"`
}

// A Verdict answers one question.
type Verdict struct {
	Question string  `json:"question"`
	Core     string  `json:"core,omitempty"` // the kind of core that it is for
	Winner   *string `json:"winner"`
	// Tied lists the variants that cannot be told from the winner; or, if none can
	// and so there is no winner, all of them.
	Tied []string `json:"tied"`
	// Open lists those of Tied that are not shown to be within 5% of the first in Ranking.
	Open []string `json:"open,omitempty"`
	// Conclusive is true for a winner, and for "no difference".
	Conclusive bool `json:"conclusive"`
	// WorstLoss has each variant's largest loss of time that is beyond doubt.
	WorstLoss  map[string]float64 `json:"worst_loss"`
	References []string           `json:"references,omitempty"`
	Answers    []Answer           `json:"answers,omitempty"`
	DelayNs    map[string]float64 `json:"delay_ns,omitempty"`
	Baseline   *Baseline          `json:"baseline,omitempty"`
	Cells      []*Cell            `json:"cells"`
	LeftOut    []string           `json:"left_out,omitempty"` // default cells that did not fit the time

	Ending Ending `json:"-"`
	// Obstacle and Shortfall say why it is Obstructed.
	Obstacle  Obstacle          `json:"-"`
	Shortfall results.Shortfall `json:"-"`
	// Doubt has the widest of the intervals that leave it Undecided, if there is one.
	Doubt *Contest `json:"-"`
	// Flips has the cells where the winner loses, and Starves the last in which it starves workers.
	Flips   []Defeat `json:"-"`
	Starves *Cell    `json:"-"`
	// Unsampled has the cells that lack samples at every distance.
	Unsampled []*Cell `json:"-"`

	// Ranking has the competitors, best first. It is empty if no cell could be judged.
	Ranking []string `json:"-"`
	// Variants has competitors and references, in the order measured.
	Variants []string `json:"-"`

	agenda   *agenda
	deciding []*Cell
}

// An Ending is how a Verdict came out.
type Ending int

// The endings.
const (
	Obstructed Ending = iota
	Unopposed         // only one variant was measured
	Won
	NoDifference
	Undecided
)

// Judge reaches every verdict from one machine's runs. baseline names a variant, or is empty.
func Judge(baseline string, runs ...*results.Run) *Report {
	r := &Report{Schema: 1, Machine: runs[0].Machine, Harness: runs[0].Harness, RunCount: len(runs), Verdicts: []*Verdict{}, Runs: runs}
	if r.Machine.Features == nil {
		r.Machine.Features = []string{}
	}
	questions := results.Pool(runs)
	for _, q := range questions {
		if asks.Confirms(q.Name) {
			continue
		}
		for _, kind := range kindsOfCore(q) {
			v := Question(ofKind(q, kind), r.Machine, baseline)
			v.Core = kind
			r.Verdicts = append(r.Verdicts, v)
		}
	}
	r.Recommendation = recommend(r, questions)
	return r
}

func kindsOfCore(q *results.Question) (kinds []string) {
	for _, c := range q.Cells {
		if !slices.Contains(kinds, c.Core) {
			kinds = append(kinds, c.Core)
		}
	}
	if len(kinds) == 0 {
		return []string{""}
	}
	return kinds
}

func ofKind(q *results.Question, kind string) *results.Question {
	part := *q
	part.Cells, part.LeftOut = nil, nil
	for _, c := range q.Cells {
		if c.Core == kind {
			part.Cells = append(part.Cells, c)
		}
	}
	for _, c := range q.LeftOut {
		if c.Core == kind {
			part.LeftOut = append(part.LeftOut, c)
		}
	}
	return &part
}

// Conclusive reports whether anything was concluded.
func (r *Report) Conclusive() bool {
	if r.Recommendation != nil && r.Recommendation.Setting != "" {
		return true
	}
	return slices.ContainsFunc(r.Verdicts, func(v *Verdict) bool {
		return v.Conclusive || slices.ContainsFunc(v.Answers, Answer.Answered)
	})
}

// Question reaches one verdict from all of q's cells.
func Question(q *results.Question, m host.Machine, baseline string) *Verdict {
	v := &Verdict{
		Question: q.Name, Tied: []string{}, WorstLoss: map[string]float64{}, References: q.References, DelayNs: q.DelayNs,
		Cells: []*Cell{}, Shortfall: q.Shortfall, agenda: newAgenda(q, baseline),
	}
	v.Variants = v.agenda.variants
	v.makeCells(q)
	for _, c := range v.Cells {
		c.judge(m.Emulated, func(variant string) bool { return asks.WaitFree(m, q.Name, variant) })
		// More time would not let workers on one CPU contend, so they leave nothing open.
		if c.Decides && c.Obstacle != OneCPU {
			v.deciding = append(v.deciding, c)
		}
	}
	v.Answers = v.answers(m.Emulated)
	for _, c := range v.Cells {
		if c.lacksSamples() && !c.Searched && !slices.ContainsFunc(c.siblings, (*Cell).Judged) {
			v.Unsampled = append(v.Unsampled, c)
		}
	}
	if v.Obstacle = v.obstacle(m.Emulated); v.Obstacle == NoObstacle {
		v.decide()
		v.Answers = append(v.bestLength(), v.Answers...)
		v.Baseline = v.against(baseline)
	}
	return v
}

// makeCells makes one for each distance at which each of q's cells was measured.
func (v *Verdict) makeCells(q *results.Question) {
	levels := cores.FindLevels(lineReadings(q))
	showCPUs := slices.ContainsFunc(q.Cells, func(c *results.Cell) bool { return c.CPUs != q.Cells[0].CPUs })
	var parts [][]*Cell
	for _, whole := range q.Cells {
		var siblings []*Cell
		for _, level := range append(slices.Clone(levels), 0) {
			data := filter(whole, func(ns float64) bool { return levels.Nearest(ns) == level })
			if noSample := level == 0 && len(siblings) == 0; len(data.Series) == 0 && !noSample {
				continue
			}
			if len(levels) < 2 && level != 0 && !mixed(whole) {
				level = 0 // one distance needs no name
			}
			siblings = append(siblings, &Cell{
				Name: cellName(data.Cell, showCPUs, level), Mode: data.Mode, Workers: data.Workers,
				Hold: data.Hold.String(), Think: data.Think.String(), Param: data.Extra, Pin: data.Pin, Core: data.Core, CPUs: data.CPUs, Searched: data.Searched,
				Best: []string{}, NsPerOp: map[string]float64{}, Variants: map[string]Measures{},
				Level: level, Decides: decides(v.agenda, q, whole), showCPUs: showCPUs, evidence: &evidence{data: data},
			})
		}
		parts = append(parts, siblings)
	}
	v.Cells = append(v.Cells, slices.Concat(parts...)...)
	for _, c := range v.Cells {
		v.agenda.cells[c.Searched]++
	}
	for _, siblings := range parts {
		for _, c := range siblings {
			c.evidence = newEvidence(v.agenda, c.evidence.data, stats.Final)
			c.siblings = slices.DeleteFunc(slices.Clone(siblings), func(other *Cell) bool { return other == c })
		}
	}
	for _, c := range q.LeftOut {
		v.LeftOut = append(v.LeftOut, cellName(c, showCPUs, 0))
	}
}

// mixed reports whether a cell has rounds without a distance, as from a run in the first format.
func mixed(c *results.Cell) bool {
	return len(filter(c, func(ns float64) bool { return ns == 0 }).Series) > 0
}

// obstacle says why there can be no verdict, if so.
func (v *Verdict) obstacle(emulated bool) Obstacle {
	judged := slices.DeleteFunc(slices.Clone(v.deciding), func(c *Cell) bool { return !c.Judged() })
	contended := slices.ContainsFunc(judged, func(c *Cell) bool { return c.Workers > 1 })
	switch {
	case emulated:
		return Emulated
	case !contended && slices.ContainsFunc(v.Cells, func(c *Cell) bool { return c.Obstacle == OneCPU }):
		return OneCPU
	case len(judged) == 0 || !contended && slices.ContainsFunc(v.Cells, (*Cell).lacksSamples):
		return TooFewSamples
	}
	return NoObstacle
}

func (c *Cell) lacksSamples() bool { return c.Obstacle == TooFewSamples || c.Obstacle == NoSample }
