package verdict

import (
	"maps"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/tune/profile"
)

// A Recommendation says how to set the library up on this machine.
type Recommendation struct {
	// Setting is in SPINWRIGHT's syntax. Empty means "keep the default".
	Setting string  `json:"setting"`
	Checks  []Check `json:"-"`
}

// A Check is what a fresh measurement said of one setting.
type Check struct {
	asks.Confirmation
	Tried   string // the setting
	Finding Finding
	At      *Reading // that the finding rests on, if it is a gain or a loss
	Verdict *Verdict // of the measurement, if there was one
}

// A Finding is how a setting compares with the default.
type Finding int

// The findings, of which the first two say nothing.
const (
	NotTried Finding = iota
	NotJudged
	Loses
	Equals
	NotShownToGain
	GainsButMayLose
	GainsButLostBefore // in the question that proposed it
	Confirmed
)

func (c Check) measured() bool { return c.Finding > NotJudged }

// gain is zero, unless the setting is confirmed.
func (c Check) gain() float64 {
	if c.Finding != Confirmed {
		return 0
	}
	return c.At.Lead()
}

// settings returns the keys that were measured. An empty value is the default.
func (c Check) settings() map[string]string {
	settings := map[string]string{}
	for field := range strings.SplitSeq(c.Tried, ",") {
		key, value, _ := strings.Cut(field, "=")
		if c.Finding != Confirmed {
			value = ""
		}
		settings[key] = value
	}
	return settings
}

func recommend(r *Report, questions []*results.Question) *Recommendation {
	if r.Harness != "" {
		return nil // it did not measure the library
	}
	rec := new(Recommendation)
	var fields []string
	for _, confirmation := range asks.Confirmations {
		if !slices.ContainsFunc(questions, func(q *results.Question) bool { return q.Name == confirmation.After || q.Name == confirmation.Name }) {
			continue
		}
		// Pooled runs may have tried different settings.
		best := Check{Confirmation: confirmation}
		for _, q := range questions {
			if q.Name != confirmation.Name || q.Setting == "" {
				continue
			}
			if c := r.confirm(confirmation, q); !best.measured() || c.gain() > best.gain() {
				best = c
			}
		}
		rec.Checks = append(rec.Checks, best)
		if best.Finding == Confirmed {
			fields = append(fields, strings.Split(best.Tried, ",")...)
		}
	}
	if rec.Checks == nil {
		return nil
	}
	slices.Sort(fields)
	rec.Setting = strings.Join(fields, ",")
	return rec
}

// confirm adopts a setting that is settled to be faster than the default.
func (r *Report) confirm(confirmation asks.Confirmation, q *results.Question) Check {
	v := Question(q, r.Machine, "")
	c := v.contest(asks.Candidate, asks.Default)
	check := Check{Confirmation: confirmation, Tried: q.Setting, At: c.ABest, Verdict: v}
	switch {
	case len(v.Ranking) == 0:
		check.Finding = NotJudged
	case c.BBest != nil:
		check.Finding, check.At = Loses, c.BBest
	case c.State == Equal && len(c.Unresolved()) == 0:
		check.Finding = Equals
	case c.ABest == nil:
		check.Finding = NotShownToGain
	case c.State != Settled:
		check.Finding = GainsButMayLose
	case r.losesToDefault(confirmation, q.Setting):
		check.Finding = GainsButLostBefore
	default:
		check.Finding = Confirmed
	}
	return check
}

// losesToDefault reports whether the question that proposed a setting prefers the default to it.
func (r *Report) losesToDefault(confirmation asks.Confirmation, setting string) bool {
	for _, v := range r.Verdicts {
		i := slices.IndexFunc(v.Ranking, func(name string) bool { return confirmation.Setting(name) == setting })
		if v.Question != confirmation.After || i < 0 {
			continue
		}
		standard := v.agenda.standard
		if c := v.contest(standard, v.Ranking[i]); c.Pick == standard || c.outranks(standard) {
			return true
		}
	}
	return false
}

// Entries turns reports into profile entries, one for each CPU model for which a
// setting was measured. Where machines of one model disagree, the default stays.
func Entries(reports []*Report) (entries []profile.Entry) {
	for _, r := range reports {
		if r.Recommendation == nil || !slices.ContainsFunc(r.Recommendation.Checks, Check.measured) {
			continue
		}
		i := slices.IndexFunc(entries, func(e profile.Entry) bool { return e.Model == r.Machine.Model })
		if i < 0 {
			i = len(entries)
			entries = append(entries, profile.Entry{Model: r.Machine.Model, Settings: map[string]string{}})
		}
		for _, c := range r.Recommendation.Checks {
			if !c.measured() {
				continue
			}
			// Keys that were measured together stand or fall together.
			for key, value := range c.settings() {
				if have, again := entries[i].Settings[key]; again && have != value {
					c.Finding = NotShownToGain
				}
			}
			maps.Copy(entries[i].Settings, c.settings())
		}
	}
	return entries
}
