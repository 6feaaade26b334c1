package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// An Answer is one of a verdict's, with its words.
type Answer struct {
	verdict.Answer
	Question     string   `json:"question"`
	Text         string   `json:"answer"`
	Why          string   `json:"why,omitempty"`
	Crossed      []Answer `json:"crossed,omitempty"`
	Alternatives []Answer `json:"alternatives,omitempty"`

	// Headline is the first sentence of Text. Brief is all of it but the names of the open cells.
	Headline string `json:"-"`
	Brief    string `json:"-"`
}

// Answers words those of a verdict.
func Answers(v *verdict.Verdict) []Answer { return wordAnswers(v.Answers, v.DelayNs) }

func wordAnswers(facts []verdict.Answer, delayNs map[string]float64) []Answer {
	return each(facts, func(fact verdict.Answer) Answer {
		a := Answer{Answer: fact, Crossed: wordAnswers(fact.Crossed, delayNs), Alternatives: wordAnswers(fact.Alternatives, delayNs)}
		a.Question, a.Headline, a.Why = a.question(), a.headline(), a.why(delayNs)
		a.Brief = join(" ", a.Headline, a.figures(), a.flip(), a.reversals(), a.alternatives(), a.outlook())
		open := func(opening string, brief bool) string {
			readings := a.Contest.Unresolved().Where(func(r verdict.Reading) bool { return r.Brief == brief })
			return list(opening, each(readings, func(r verdict.Reading) string { return r.Cell.Name }), "; ", ".")
		}
		a.Text = join(" ", a.Brief, open("Not resolved at ", false), open("Met too briefly to judge: ", true))
		if len(a.OpenCells) > 0 {
			a.Brief += fmt.Sprintf(" Not resolved in %d of %d cells.", len(a.OpenCells), len(a.Contest.Readings))
		}
		return a
	})
}

// choice words a delay or an acquire.
func choice(name string) string {
	switch name {
	case "loop":
		return "a plain loop"
	case "none":
		return "no delay"
	}
	return strings.ToUpper(name)
}

func (a Answer) side(variant string) string { return choice(a.Choice(variant)) }

func (a Answer) question() string {
	switch a.ID {
	case asks.InstructionOrLoop:
		return "A delay instruction or a plain loop?"
	case asks.InstructionOrNothing:
		return "A delay instruction or nothing?"
	}
	return a.side(a.Contest.A) + " or " + a.side(a.Contest.B) + "?"
}

func (a Answer) headline() string {
	c := a.Contest
	if len(c.Readings) == 0 {
		return "Open: no cell had workers that contend."
	}
	outcome := a.outcomesByDistance()
	switch {
	case outcome != "":
	case c.Leader() != "":
		outcome = strings.TrimSuffix(a.outcome(c.Readings), ",")
	case c.State == verdict.Equal:
		outcome = "equal, within 5%"
	case c.OnTheMargin():
		outcome = tooClose
	default:
		outcome = "neither is shown to be better, nor both to be within 5%"
	}
	switch {
	case c.State == verdict.Depends:
		return "It depends: " + outcome + "."
	case c.State == verdict.Open && c.Leader() != "":
		return "Open, though one side leads so far: " + outcome + "."
	case c.State == verdict.Open:
		return "Open: " + outcome + "."
	}
	return capital(outcome) + "."
}

const tooClose = "a gap too near 5% to call"

// outcome says what some of a contest's readings show, as a clause.
func (a Answer) outcome(readings verdict.Readings) string {
	aBest, bBest := readings.Furthest()
	lead := func(variant string, r *verdict.Reading) string {
		return fmt.Sprintf("%s, by %s,", a.side(variant), Percent(r.Lead()))
	}
	switch {
	case aBest != nil && bBest != nil:
		aLead, bLead := lead(a.Contest.A, aBest), lead(a.Contest.B, bBest)
		if aBest.Cell.Workers == bBest.Cell.Workers {
			return aLead + " in one cell and " + bLead + " in another"
		}
		return fmt.Sprintf("%s at %d workers and %s at %d", aLead, aBest.Cell.Workers, bLead, bBest.Cell.Workers)
	case aBest != nil:
		return lead(a.Contest.A, aBest)
	case bBest != nil:
		return lead(a.Contest.B, bBest)
	case readings.OnTheMargin():
		return tooClose
	case slices.ContainsFunc(readings, func(r verdict.Reading) bool { return r.Required && !r.Is(stats.Same) }):
		return "not resolved"
	case slices.ContainsFunc(readings, func(r verdict.Reading) bool { return r.Brief }):
		return "too little seen to judge"
	case slices.ContainsFunc(readings, func(r verdict.Reading) bool { return r.Is(stats.Same) }):
		return "equal"
	}
	return "not resolved"
}

// outcomesByDistance says what each distance shows. It returns "" if they show the
// same, or if the order flips within one of them, since then distance is not the story.
func (a Answer) outcomesByDistance() string {
	levels := each(a.Contest.Where(verdict.Reading.Known), func(r verdict.Reading) float64 { return r.Cell.Level })
	slices.Sort(levels)
	levels = slices.Compact(levels)
	var outcomes, clauses []string
	for i, when := range whens(levels) {
		readings := a.Contest.Where(func(r verdict.Reading) bool { return r.Cell.Level == levels[i] })
		if aBest, bBest := readings.Furthest(); aBest != nil && bBest != nil {
			return ""
		}
		outcomes = append(outcomes, a.outcome(readings))
		clauses = append(clauses, outcomes[i]+" "+when)
	}
	if len(slices.Compact(outcomes)) < 2 {
		return ""
	}
	return strings.Join(clauses, "; ")
}

// whens describes each of several distances: by what the CPUs share, if that tells them apart.
func whens(levels []float64) []string {
	// A line takes about 10 ns between sibling threads, 17 to 60 through a shared
	// cache, and 80 or more between caches.
	const siblings, sharedCache = 15, 70
	var sharing, timed []string
	for _, level := range levels {
		when := fmt.Sprintf("when a line moves in %.0f ns", level)
		if level == 0 {
			when = "where the distance was not measured"
		}
		timed = append(timed, when)
		switch {
		case level == 0:
		case level < siblings:
			when = "when the CPUs are threads of one core"
		case level < sharedCache:
			when = "when the cores share a cache"
		default:
			when = "when the cores share no cache"
		}
		sharing = append(sharing, when)
	}
	if len(slices.Compact(slices.Clone(sharing))) < len(levels) {
		return timed
	}
	if last := len(levels) - 1; last > 0 && levels[last-1] >= siblings {
		sharing[last] = "when they do not"
	}
	return sharing
}

// figures gives the ratios that the headline rests on.
func (a Answer) figures() string {
	return list(fmt.Sprintf("Throughput of %s over %s: ", a.Contest.A, a.Contest.B), each(a.Cited, figure), "; ", ".")
}

func figure(reading verdict.Reading) string {
	r := reading.Ratio()
	return fmt.Sprintf("%s (%s to %s) at %s", Number(r.Ratio), Number(r.Lo), Number(r.Hi), r.Cell)
}

func (a Answer) flip() string {
	if a.State != verdict.Depends {
		return ""
	}
	s := "The better worst case is that of " + a.Contest.Pick + "."
	if a.Crossover != nil {
		s = fmt.Sprintf("The order flips between %d and %d workers. %s", a.Crossover[0], a.Crossover[1], s)
	}
	return s
}

// reversals speaks where the other acquire or delay would change the answer.
func (a Answer) reversals() string {
	var sentences []string
	ours := a.Contest.Leader()
	for _, crossed := range a.Crossed {
		theirs := crossed.Contest.Leader()
		if theirs == "" || ours != "" && crossed.Choice(theirs) == a.Choice(ours) {
			continue
		}
		under, how := "Under", "there is a difference"
		if a.ID == asks.TASOrTTAS {
			under = "With"
		}
		if ours != "" {
			how = "the answer reverses"
		}
		sentences = append(sentences, fmt.Sprintf("%s %s %s: %s, by %s.", under, choice(crossed.Contrast.Under), how, crossed.side(theirs), Percent(crossed.Contest.Best(theirs).Lead())))
	}
	return join(" ", sentences...)
}

// alternatives says whether another instruction beats the usual one.
func (a Answer) alternatives() string {
	return list("", each(a.Alternatives, func(other Answer) string {
		const absurd = 1000 // times as fast, which says only that the samples are few
		c := other.Contest
		name, usual := other.side(c.A), other.side(c.B)
		switch {
		case c.State == verdict.Equal:
			return fmt.Sprintf("%s equals %s", name, usual)
		case c.State == verdict.Depends:
			return fmt.Sprintf("%s beats %s by %s in one cell and loses by %s in another", name, usual, Percent(c.ABest.Lead()), Percent(c.BBest.Lead()))
		case c.Pick != "":
			return fmt.Sprintf("%s beats %s by %s", other.side(c.Pick), other.side(c.Other(c.Pick)), Percent(c.Best(c.Pick).Lead()))
		case c.Leader() != "":
			return fmt.Sprintf("%s against %s is open, with %s ahead", name, usual, other.side(c.Leader()))
		case math.Exp(c.MayLose(c.B)) < absurd:
			return fmt.Sprintf("%s is not shown to beat %s, but might by %s", name, usual, Percent(math.Expm1(c.MayLose(c.B))))
		}
		return fmt.Sprintf("%s is not shown to beat %s", name, usual)
	}), "; ", ".")
}

func (a Answer) outlook() string {
	if a.SettleSeconds == 0 {
		return ""
	}
	return "These two variants alone would settle it in " + about(a.Contest.TimeToSettle()) + "."
}

// why sets side by side what the two variants did in the cell where one leads most.
func (a Answer) why(delayNs map[string]float64) string {
	winner := a.Contest.Leader()
	if winner == "" {
		return ""
	}
	loser, cell := a.Contest.Other(winner), a.Contest.Best(winner).Cell
	w, l := cell.Variants[winner], cell.Variants[loser]
	var facts []string
	add := func(format string, ours, theirs float64) {
		if ours != 0 || theirs != 0 {
			facts = append(facts, fmt.Sprintf(format, Number(ours), Number(theirs)))
		}
	}
	if asks.Delay(winner) != asks.Delay(loser) {
		add("a delay takes %s ns against %s", delayNs[asks.Delay(winner)], delayNs[asks.Delay(loser)])
	}
	add("1,000 acquisitions take %s polls against %s", 1000*w.Polls, 1000*l.Polls)
	add("a million take %s sleeps against %s", 1e6*w.Sleeps, 1e6*l.Sleeps)
	add("%s CPUs are busy against %s", w.Busy, l.Busy)
	return join(" ", list(winner+" against "+loser+": ", facts, "; ", "."), a.cause())
}

func (a Answer) cause() string {
	switch a.Cause {
	case verdict.SleepsSooner:
		return "The waiters of " + a.Contest.Leader() + " go to sleep sooner, and leave the lock to fewer workers."
	case verdict.PollsLess:
		return "The waiters of " + a.Contest.Leader() + " poll less, and so take the line from the holder less often."
	}
	return ""
}
