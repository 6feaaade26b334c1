package render

import (
	"fmt"
	"math"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/verdict"
)

// An Answer is one of a verdict's, with its words.
type Answer struct {
	verdict.Answer
	Question     string   `json:"question"`
	Text         string   `json:"answer"`
	Why          string   `json:"why,omitempty"`
	Crossed      []Answer `json:"crossed,omitempty"`
	Alternatives []Answer `json:"alternatives,omitempty"`

	// Text is Headline, which is the answer with its conditions, and then Evidence.
	Headline string `json:"-"`
	Evidence string `json:"-"`
}

// Answers words those of a verdict.
func Answers(v *verdict.Verdict) []Answer { return wordAnswers(v.Answers, v) }

func wordAnswers(facts []verdict.Answer, v *verdict.Verdict) []Answer {
	return each(facts, func(fact verdict.Answer) Answer {
		a := Answer{Answer: fact, Crossed: wordAnswers(fact.Crossed, v), Alternatives: wordAnswers(fact.Alternatives, v)}
		a.Question, a.Headline, a.Why = a.question(), a.headline(v), a.why(v.DelayNs)
		open := func(opening string, brief bool) string {
			readings := a.Contest.Unresolved().Where(func(r verdict.Reading) bool { return r.Brief == brief })
			return list(opening, each(readings, func(r verdict.Reading) string { return r.Cell.Name }), "; ", ".")
		}
		a.Evidence = join(" ", a.figures(), a.flip(), a.reversals(), a.alternatives(), a.outlook(), open("Not resolved at ", false), open("Met too briefly to judge: ", true))
		a.Text = join(" ", a.Headline, a.Evidence)
		return a
	})
}

// Choice words a delay or an acquire.
func Choice(name string) string {
	if kind, _ := asks.Length(name); kind != "" {
		return instructions(name)
	}
	switch name {
	case "loop":
		return "a plain loop"
	case "none":
		return "no delay"
	}
	return strings.ToUpper(name)
}

// instructions words a length, such as "8 PAUSEs".
func instructions(variant string) string {
	kind, n := asks.Length(variant)
	if kind == "loop" {
		return count(n, "plain loop")
	}
	return count(n, strings.ToUpper(kind))
}

// Side words one of its variants.
func (a Answer) Side(variant string) string { return Choice(a.Choice(variant)) }

// Ratios says what its ratios are of.
func (a Answer) Ratios() string { return a.Side(a.Contest.A) + " over " + a.Side(a.Contest.B) }

// Curve names the conditions of a cell, but for its hold or else its workers.
func (a Answer) Curve(c *verdict.Cell, alongHold bool) string {
	at := c.Conditions()
	parts := []string{load(at), crew(c, [2]int{}, a.Contest), c.Pin}
	if alongHold {
		parts = []string{timeOr(at.Think, "no work") + " between holds", crew(c, [2]int{c.Workers, c.Workers}, a.Contest), c.Pin}
	}
	if len(levels(a.Contest)) > 1 {
		parts = append(parts, on(c, a.Contest))
	}
	return join(", ", each(parts, func(part string) string { return strings.TrimPrefix(strings.TrimSpace(part), "with ") })...)
}

func (a Answer) question() string {
	switch a.ID {
	case asks.InstructionOrLoop:
		return "A delay instruction or a plain loop?"
	case asks.InstructionOrNothing:
		return "A delay instruction or nothing?"
	case asks.BestLength:
		return "How long a delay?"
	case asks.AtEqualLength:
		return "And a plain loop as long as " + instructions(a.Contest.A) + "?"
	}
	return a.Side(a.Contest.A) + " or " + a.Side(a.Contest.B) + "?"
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
		under, how := "Under "+Choice(crossed.Contrast.Under), "there is a difference"
		switch a.ID {
		case asks.TASOrTTAS:
			under = "With " + Choice(crossed.Contrast.Under)
		case asks.AtEqualLength:
			under = "At the length of " + instructions(crossed.Contest.A)
		}
		if ours != "" {
			how = "the answer reverses"
		}
		sentences = append(sentences, fmt.Sprintf("%s %s: %s, by %s.", under, how, crossed.Side(theirs), Percent(crossed.Contest.Best(theirs).Lead())))
	}
	return join(" ", sentences...)
}

// alternatives says whether another instruction beats the usual one.
func (a Answer) alternatives() string {
	return list("", each(a.Alternatives, func(other Answer) string {
		const absurd = 1000 // times as fast, which says only that the samples are few
		c := other.Contest
		name, usual := other.Side(c.A), other.Side(c.B)
		switch {
		case c.State == verdict.Equal:
			return fmt.Sprintf("%s equals %s", name, usual)
		case c.State == verdict.Depends:
			return fmt.Sprintf("%s beats %s by %s in one cell and loses by %s in another", name, usual, Percent(c.ABest.Lead()), Percent(c.BBest.Lead()))
		case c.Pick != "":
			return fmt.Sprintf("%s beats %s by %s", other.Side(c.Pick), other.Side(c.Other(c.Pick)), Percent(c.Best(c.Pick).Lead()))
		case c.Leader() != "":
			return fmt.Sprintf("%s against %s is open, with %s ahead", name, usual, other.Side(c.Leader()))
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
