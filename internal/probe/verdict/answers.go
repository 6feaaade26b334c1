package verdict

import (
	"math"
	"slices"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/stats"
)

// An Answer settles one question by name, or says that it is open.
type Answer struct {
	ID    string  `json:"id"`
	State State   `json:"state"`
	Pick  *string `json:"pick"`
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
	// Gains say where each side is ahead.
	Gains []Gain `json:"gains,omitempty"`
	// AboutMargin is set if it is open only because a gap is about 5%, which more time would hardly change.
	AboutMargin *Ratio `json:"about_margin,omitempty"`
	// LengthNs is the time between polls with the first variant, for the questions about that.
	LengthNs float64 `json:"length_ns,omitempty"`
	// Crossed asks the same under another acquire or delay.
	Crossed []Answer `json:"crossed,omitempty"`
	// Alternatives race the CPU's other delay instructions against the usual one.
	Alternatives []Answer `json:"alternatives,omitempty"`

	Contrast asks.Contrast `json:"-"`
	Contest  *Contest      `json:"-"`
	// Cited has the readings that it rests on: the leader's largest lead, the other side's, and the widest doubt where that is what matters.
	Cited Readings `json:"-"`
	Cause Cause    `json:"-"`
}

// A Cause is why the leader of an answer is ahead, in the cell where it leads most.
type Cause int

// The causes.
const (
	NoCause Cause = iota
	SleepsSooner
	PollsLess
)

// answers asks the questions by name. No delay runs without contention, so only contended cells count.
func (v *Verdict) answers(emulated bool) (answers []Answer) {
	if emulated {
		return nil
	}
	for _, contrast := range v.agenda.contrasts {
		answers = append(answers, v.answer(contrast, v.contended()))
	}
	return answers
}

func (v *Verdict) answer(contrast asks.Contrast, cells []*Cell) Answer {
	c := newContest(cells, contrast.A.Variant, contrast.B.Variant)
	a := Answer{
		ID: contrast.ID, State: c.State, OpenCells: []string{}, Variants: [2]string{c.A, c.B}, Cells: []Ratio{},
		Crossover: c.crossover(), Contrast: contrast, Contest: c, Cited: c.cited(), Cause: c.cause(), Gains: c.gains(),
	}
	if kind, _ := asks.Length(c.A); kind != "" {
		a.LengthNs = v.DelayNs[c.A]
	}
	if r := c.onTheMargin(); r != nil {
		a.AboutMargin = new(r.Ratio())
	}
	if c.Pick != "" {
		a.Pick = new(a.Choice(c.Pick))
	}
	for _, r := range c.Where(Reading.Known) {
		a.Cells = append(a.Cells, r.Ratio())
	}
	for _, r := range c.Unresolved() {
		a.OpenCells = append(a.OpenCells, r.Cell.Name)
	}
	if len(a.Cited) > 0 {
		a.Ratio = new(a.Cited[0].Ratio())
	}
	if !a.Answered() {
		a.SettleSeconds = math.Ceil(c.TimeToSettle().Seconds())
	}
	for _, crossed := range contrast.Crossed {
		crossed.ID = contrast.ID
		a.Crossed = append(a.Crossed, v.answer(crossed, cells))
	}
	for _, alternative := range contrast.Alternatives {
		a.Alternatives = append(a.Alternatives, v.answer(alternative, cells))
	}
	return a
}

// Answered reports whether more time is not needed.
func (a Answer) Answered() bool { return a.State != Open || a.AboutMargin != nil }

// bestLength races the length that ranks first against the shortest. Among lengths of several kinds it takes the CPU's usual one.
func (v *Verdict) bestLength() (answers []Answer) {
	var ranked []string
	for _, usual := range []string{asks.Instruction(v.Variants), "loop"} {
		if len(ranked) == 0 {
			ranked = slices.DeleteFunc(slices.Clone(v.Ranking), func(name string) bool { kind, _ := asks.Length(name); return kind != usual })
		}
	}
	if len(ranked) < 2 {
		return nil
	}
	rival := slices.MinFunc(ranked[1:], func(a, b string) int {
		_, m := asks.Length(a)
		_, n := asks.Length(b)
		return m - n
	})
	contrast := asks.Contrast{ID: asks.BestLength, A: asks.Side{Variant: ranked[0], Pick: ranked[0]}, B: asks.Side{Variant: rival, Pick: rival}}
	a := v.answer(contrast, v.contended())
	if a.Contest.ABest != nil {
		a.SettleSeconds = 0 // what it may lose elsewhere is in the ranking
	}
	return []Answer{a}
}

func (v *Verdict) contended() []*Cell {
	return slices.DeleteFunc(slices.Clone(v.Cells), func(c *Cell) bool { return c.Workers == 1 || c.Obstacle == OneCPU })
}

// Choice returns the delay or the acquire that one of the answer's variants stands for.
func (a Answer) Choice(variant string) string {
	if variant == a.Contrast.A.Variant {
		return a.Contrast.A.Pick
	}
	return a.Contrast.B.Pick
}

// loser returns the variant that was not picked, if one was.
func (a Answer) loser() string {
	if a.Contest.Pick == "" {
		return ""
	}
	return a.Contest.Other(a.Contest.Pick)
}

func (c *Contest) cited() (cited Readings) {
	cite := func(r *Reading) {
		if r != nil {
			cited = append(cited, *r)
		}
	}
	if leader := c.Leader(); leader != "" {
		cite(c.Best(leader))
		cite(c.Best(c.Other(leader)))
	}
	if c.State == Open || c.State == Equal {
		cite(c.Widest())
	}
	return cited
}

func (c *Contest) cause() Cause {
	const clearly = 0.95 // a difference of a twentieth in these is well beyond their noise
	winner := c.Leader()
	if winner == "" {
		return NoCause
	}
	loser, cell := c.Other(winner), c.Best(winner).Cell
	switch w, l := cell.Variants[winner], cell.Variants[loser]; {
	case w.Sleeps > 0 && w.Busy < clearly*l.Busy:
		return SleepsSooner
	case asks.Delay(winner) != asks.Delay(loser) && w.Polls > 0 && w.Polls < clearly*l.Polls:
		return PollsLess
	}
	return NoCause
}

// crossover returns the two closest numbers of workers at which opposite sides win
// with all else alike, or nil.
func (c *Contest) crossover() (closest *[2]int) {
	for _, few := range c.Readings {
		for _, many := range c.Readings {
			opposite := few.Is(stats.Faster) && many.Is(stats.Slower) || few.Is(stats.Slower) && many.Is(stats.Faster)
			if !opposite || !scalesTo(few.Cell, many.Cell) {
				continue
			}
			span := [2]int{few.Cell.Workers, many.Cell.Workers}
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
