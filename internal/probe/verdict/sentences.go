package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/probe/asks"
)

// compose puts an answer into words.
func (a *Answer) compose() {
	a.Headline = a.headline()
	sentences := []string{a.Headline, a.figures(), a.flip(), a.reversals(), a.alternatives(), a.outlook()}
	a.Brief = join(sentences)
	var open, brief []string
	for _, r := range a.contest.unresolved() {
		if r.brief {
			brief = append(brief, r.cell.Name)
		} else {
			open = append(open, r.cell.Name)
		}
	}
	a.Answer = join([]string{a.Brief, list("Not resolved at ", open), list("Met too briefly to judge: ", brief)})
	if len(a.OpenCells) > 0 {
		a.Brief += fmt.Sprintf(" Not resolved in %d of %d cells.", len(a.OpenCells), len(a.contest.readings))
	}
}

func join(sentences []string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func list(opening string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return opening + strings.Join(names, "; ") + "."
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

func (a *Answer) headline() string {
	c := a.contest
	if len(c.readings) == 0 {
		return "Open: no cell had workers that contend."
	}
	outcome := a.outcomesByDistance()
	switch {
	case outcome != "":
	case c.leader() != "":
		outcome = strings.TrimSuffix(a.outcome(c.readings), ",")
	case c.state == Equal:
		outcome = "equal, within 5%"
	case onTheMargin(c.readings):
		outcome = tooClose
	default:
		outcome = "neither is shown to be better, nor both to be within 5%"
	}
	switch {
	case c.state == Depends:
		return "It depends: " + outcome + "."
	case c.state == Open && c.leader() != "":
		return "Open, though one side leads so far: " + outcome + "."
	case c.state == Open:
		return "Open: " + outcome + "."
	}
	return capital(outcome) + "."
}

// outcome says what some of a contest's readings show, as a clause.
func (a *Answer) outcome(readings []reading) string {
	aBest, bBest := furthest(readings)
	lead := func(side asks.Side, i interval) string {
		return fmt.Sprintf("%s, by %s,", side.Words, Percent(i.gain()))
	}
	switch {
	case aBest != nil && bBest != nil:
		aLead, bLead := lead(a.contrast.A, aBest.interval), lead(a.contrast.B, bBest.inverse())
		if aBest.cell.Workers == bBest.cell.Workers {
			return aLead + " in one cell and " + bLead + " in another"
		}
		return fmt.Sprintf("%s at %d workers and %s at %d", aLead, aBest.cell.Workers, bLead, bBest.cell.Workers)
	case aBest != nil:
		return lead(a.contrast.A, aBest.interval)
	case bBest != nil:
		return lead(a.contrast.B, bBest.inverse())
	case onTheMargin(readings):
		return tooClose
	case slices.ContainsFunc(readings, func(r reading) bool { return r.required && !r.same() }):
		return "not resolved"
	case slices.ContainsFunc(readings, func(r reading) bool { return r.brief }):
		return "too little seen to judge"
	case slices.ContainsFunc(readings, reading.same):
		return "equal"
	}
	return "not resolved"
}

const tooClose = "a gap too near 5% to call"

// onTheMargin reports whether all that leaves some readings open is narrow intervals that include the margin.
func onTheMargin(readings []reading) bool {
	open := slices.DeleteFunc(slices.Clone(readings), func(r reading) bool { return !r.required || r.resolved() })
	return len(open) > 0 && !slices.ContainsFunc(open, func(r reading) bool { return r.reach() > margin/2 })
}

// outcomesByDistance says what each distance shows. It returns "" if they show the
// same, or if the order flips within one of them, since then distance is not the story.
func (a *Answer) outcomesByDistance() string {
	var levels []float64
	for _, r := range a.contest.readings {
		if r.known() && !slices.Contains(levels, r.cell.Level) {
			levels = append(levels, r.cell.Level)
		}
	}
	slices.Sort(levels)
	var outcomes, clauses []string
	for i, when := range whens(levels) {
		readings := slices.DeleteFunc(slices.Clone(a.contest.readings), func(r reading) bool { return r.cell.Level != levels[i] })
		if aBest, bBest := furthest(readings); aBest != nil && bBest != nil {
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
func (a *Answer) figures() string {
	var ratios []string
	for _, r := range a.contest.cited() {
		ratios = append(ratios, r.String())
	}
	return list(fmt.Sprintf("Throughput of %s over %s: ", a.contest.a, a.contest.b), ratios)
}

// String gives the ratio, its interval and the cell.
func (r *reading) String() string {
	return fmt.Sprintf("%s (%s to %s) at %v", Number(math.Exp(r.mean)), Number(math.Exp(r.lo)), Number(math.Exp(r.hi)), r.cell)
}

func (a *Answer) flip() string {
	if a.State != Depends {
		return ""
	}
	s := "The better worst case is that of " + a.contest.pick + "."
	if a.Crossover != nil {
		s = fmt.Sprintf("The order flips between %d and %d workers. %s", a.Crossover[0], a.Crossover[1], s)
	}
	return s
}

// reversals speaks where the other acquire or delay would change the answer.
func (a *Answer) reversals() string {
	var sentences []string
	ours := a.contest.leader()
	for _, crossed := range a.Crossed {
		theirs := crossed.contest.leader()
		if theirs == "" || ours != "" && crossed.side(theirs).Pick == a.side(ours).Pick {
			continue
		}
		how := "there is a difference"
		if ours != "" {
			how = "the answer reverses"
		}
		gain := crossed.contest.as(theirs, crossed.contest.best(theirs)).gain()
		sentences = append(sentences, fmt.Sprintf("%s %s: %s, by %s.", capital(crossed.contrast.Under), how, crossed.side(theirs).Words, Percent(gain)))
	}
	return join(sentences)
}

// alternatives says whether another instruction beats the usual one.
func (a *Answer) alternatives() string {
	var clauses []string
	for _, alternative := range a.Alternatives {
		c, name, usual := alternative.contest, alternative.contrast.A.Words, alternative.contrast.B.Words
		var clause string
		switch {
		case c.state == Equal:
			clause = fmt.Sprintf("%s equals %s", name, usual)
		case c.state == Depends:
			clause = fmt.Sprintf("%s beats %s by %s in one cell and loses by %s in another", name, usual, Percent(c.aBest.gain()), Percent(c.bBest.inverse().gain()))
		case c.pick == c.a:
			clause = fmt.Sprintf("%s beats %s by %s", name, usual, Percent(c.aBest.gain()))
		case c.pick == c.b:
			clause = fmt.Sprintf("%s beats %s by %s", usual, name, Percent(c.bBest.inverse().gain()))
		case c.leader() != "":
			clause = fmt.Sprintf("%s against %s is open, with %s ahead", name, usual, alternative.side(c.leader()).Words)
		default:
			clause = fmt.Sprintf("%s is not shown to beat %s", name, usual)
			if most := c.mayLose(c.b); most < boundless/2 {
				clause += ", but might by " + Percent(math.Expm1(most))
			}
		}
		clauses = append(clauses, clause)
	}
	return list("", clauses)
}

func (a *Answer) outlook() string {
	if a.SettleSeconds == 0 {
		return ""
	}
	return "These two variants alone would settle it in " + about(a.contest.timeToSettle()) + "."
}

// explain sets side by side what the two variants did in the cell where one leads most.
func (a *Answer) explain(delayNs map[string]float64) {
	winner := a.contest.leader()
	if winner == "" {
		return
	}
	loser, cell := a.contest.other(winner), a.contest.best(winner).cell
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
	if len(facts) == 0 {
		return
	}
	// A difference of a twentieth in these is well beyond their noise.
	const clearly = 0.95
	switch {
	case w.Sleeps > 0 && w.Busy < clearly*l.Busy:
		a.Cause = "The waiters of " + winner + " go to sleep sooner, and leave the lock to fewer workers."
	case asks.Delay(winner) != asks.Delay(loser) && w.Polls > 0 && w.Polls < clearly*l.Polls:
		a.Cause = "The waiters of " + winner + " poll less, and so take the line from the holder less often."
	}
	a.Why = join([]string{fmt.Sprintf("%s against %s: %s.", winner, loser, strings.Join(facts, "; ")), a.Cause})
}

// about rounds an estimate of time up.
func about(d time.Duration) string {
	switch {
	case d > 2*time.Hour:
		return fmt.Sprintf("about %.0f hours", d.Hours())
	case d > 2*time.Minute:
		return fmt.Sprintf("about %.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("about %.0f s", math.Ceil(d.Seconds()))
}

// Percent formats a fraction.
func Percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// Number keeps three significant digits, or two decimals, without an exponent.
func Number(v float64) string {
	switch {
	case v >= 99.95:
		return fmt.Sprintf("%.0f", v)
	case v >= 9.995:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}
