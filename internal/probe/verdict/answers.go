package verdict

import (
	"math"
	"slices"

	"github.com/spinwright/spinwright/internal/probe/asks"
)

// An Answer settles one question by name, or says that it is open.
type Answer struct {
	ID       string  `json:"id"`
	Question string  `json:"question"`
	Answer   string  `json:"answer"`
	State    State   `json:"state"`
	Pick     *string `json:"pick"`
	// OpenCells names the cells that were not resolved.
	OpenCells []string `json:"open_cells"`

	// Variants are the two that were compared. Every ratio is the first's throughput over the second's.
	Variants [2]string `json:"variants"`
	// Ratio is from the cell that the answer rests on most.
	*Ratio
	Cells []Ratio `json:"cells"`
	// Crossover has the two numbers of workers between which the order flips.
	Crossover *[2]int `json:"crossover,omitempty"`
	// SettleSeconds is about how long these two variants alone would take to settle an open answer.
	SettleSeconds float64 `json:"settle_seconds,omitempty"`
	Why           string  `json:"why,omitempty"`
	// Crossed asks the same under another acquire or delay.
	Crossed []Answer `json:"crossed,omitempty"`
	// Alternatives race the CPU's other delay instructions against the usual one.
	Alternatives []Answer `json:"alternatives,omitempty"`

	// Headline is the first sentence of Answer. Brief is all of it but the names of the open cells.
	Headline string `json:"-"`
	Brief    string `json:"-"`
	// Cause is the conclusion of Why, if it has one.
	Cause string `json:"-"`
	// Cited has the cells whose figures Answer gives.
	Cited []*Cell `json:"-"`

	contrast asks.Contrast
	contest  *contest
}

// answers asks the questions by name. No delay runs without contention, so only contended cells count.
func (v *Verdict) answers(emulated bool) (answers []Answer) {
	if emulated {
		return nil
	}
	contended := slices.DeleteFunc(slices.Clone(v.deciding), func(c *Cell) bool { return c.Workers == 1 })
	for _, contrast := range v.agenda.contrasts {
		answers = append(answers, v.answer(contrast, contended))
	}
	return answers
}

func (v *Verdict) answer(contrast asks.Contrast, cells []*Cell) Answer {
	c := newContest(cells, contrast.A.Variant, contrast.B.Variant)
	a := Answer{
		ID: contrast.ID, Question: contrast.Question, State: c.state, OpenCells: []string{},
		Variants: [2]string{c.a, c.b}, Cells: []Ratio{}, contrast: contrast, contest: c,
	}
	if c.pick != "" {
		a.Pick = new(a.side(c.pick).Pick)
	}
	for _, r := range c.readings {
		if r.known() {
			a.Cells = append(a.Cells, r.ratio())
		}
	}
	for _, r := range c.unresolved() {
		a.OpenCells = append(a.OpenCells, r.cell.Name)
	}
	for i, r := range c.cited() {
		if i == 0 {
			a.Ratio = new(r.ratio())
		}
		a.Cited = append(a.Cited, r.cell)
	}
	if c.state == Open {
		a.SettleSeconds = math.Ceil(c.timeToSettle().Seconds())
	}
	a.Crossover = c.crossover()
	for _, crossed := range contrast.Crossed {
		crossed.ID, crossed.Question = contrast.ID, contrast.Question
		a.Crossed = append(a.Crossed, v.answer(crossed, cells))
	}
	for _, alternative := range contrast.Alternatives {
		a.Alternatives = append(a.Alternatives, v.answer(alternative, cells))
	}
	a.compose()
	a.explain(v.DelayNs)
	return a
}

func (a *Answer) side(variant string) asks.Side {
	if variant == a.contrast.A.Variant {
		return a.contrast.A
	}
	return a.contrast.B
}

// loser returns the variant that was not picked, if one was.
func (a *Answer) loser() string {
	if a.contest.pick == "" {
		return ""
	}
	return a.contest.other(a.contest.pick)
}

func (c *contest) other(side string) string {
	if side == c.a {
		return c.b
	}
	return c.a
}

// cited lists the readings that an answer quotes: the leader's largest lead, the
// other side's, and the widest doubt where that is what matters.
func (c *contest) cited() (cited []*reading) {
	if leader := c.leader(); leader != "" {
		cited = append(cited, c.best(leader), c.best(c.other(leader)))
	}
	if c.state == Open || c.state == Equal {
		cited = append(cited, c.widest())
	}
	return slices.DeleteFunc(cited, func(r *reading) bool { return r == nil })
}

// crossover returns the two closest numbers of workers at which opposite sides win
// with all else alike, or nil.
func (c *contest) crossover() (closest *[2]int) {
	for _, few := range c.readings {
		for _, many := range c.readings {
			opposite := few.faster() && many.slower() || few.slower() && many.faster()
			if !opposite || !scalesTo(few.cell, many.cell) {
				continue
			}
			span := [2]int{few.cell.Workers, many.cell.Workers}
			if closest == nil || span[1]*closest[0] < closest[1]*span[0] {
				closest = &span
			}
		}
	}
	return closest
}

// scalesTo reports whether many is few with more workers. Workers that are too
// many to place follow on from every placement.
func scalesTo(few, many *Cell) bool {
	fewKey, manyKey := few.Conditions(), many.Conditions()
	fewKey.Workers = manyKey.Workers
	outgrown := few.Pin != "" && many.Pin == ""
	if outgrown {
		fewKey.Pin = ""
	}
	return few.Workers < many.Workers && fewKey == manyKey && (outgrown || few.Level == many.Level)
}
