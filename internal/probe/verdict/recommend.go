package verdict

import (
	"fmt"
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
	Setting string `json:"setting"`
	Reason  string `json:"reason"`

	// outcomes has, by its name, each confirmation that was measured.
	outcomes map[string]outcome
}

// An outcome is what a fresh measurement said of one setting.
type outcome struct {
	setting  string
	measured bool
	gain     float64 // zero, unless the setting is confirmed
	reason   string
}

// settings returns the keys that were measured. An empty value is the default.
func (o outcome) settings() map[string]string {
	settings := map[string]string{}
	for field := range strings.SplitSeq(o.setting, ",") {
		key, value, _ := strings.Cut(field, "=")
		if o.gain == 0 {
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
	rec := &Recommendation{outcomes: map[string]outcome{}}
	var reasons, fields []string
	for _, confirmation := range asks.Confirmations {
		if !slices.ContainsFunc(questions, func(q *results.Question) bool { return q.Name == confirmation.After || q.Name == confirmation.Name }) {
			continue
		}
		// Pooled runs may have tried different settings.
		best := outcome{reason: "itself was not measured with another setting"}
		for _, q := range questions {
			if q.Name != confirmation.Name || q.Setting == "" {
				continue
			}
			if o := r.confirm(confirmation, q); !best.measured || o.gain > best.gain {
				best = o
			}
		}
		reasons = append(reasons, confirmation.Subject+" "+best.reason)
		if best.measured {
			rec.outcomes[confirmation.Name] = best
		}
		if best.gain > 0 {
			fields = append(fields, strings.Split(best.setting, ",")...)
		}
	}
	if reasons == nil {
		return nil
	}
	slices.Sort(fields)
	rec.Setting, rec.Reason = strings.Join(fields, ","), strings.Join(reasons, "; ")
	return rec
}

// confirm adopts a setting that is settled to be faster than the default.
func (r *Report) confirm(confirmation asks.Confirmation, q *results.Question) outcome {
	o := outcome{setting: q.Setting}
	v := Question(q, r.Machine, "")
	if len(v.Ranking) == 0 {
		o.reason = "was not compared with its default (" + strings.TrimPrefix(v.Reason, "no winner: ") + ")"
		return o
	}
	o.measured = true
	c := v.contest(asks.Candidate, asks.Default)
	switch {
	case c.bBest != nil:
		o.reason = fmt.Sprintf("takes up to %s longer with %s (%v)", Percent(c.bBest.inverse().gain()), q.Setting, c.bBest.cell)
	case c.state == Equal && len(c.unresolved()) == 0:
		o.reason = "is within 5% of it with " + q.Setting
	case c.aBest == nil:
		o.reason = "is not shown to be faster with " + q.Setting
	case c.state != Settled:
		o.reason = fmt.Sprintf("is %s faster with %s at %v, but may be slower elsewhere", Percent(c.aBest.gain()), q.Setting, c.aBest.cell)
	case r.losesToDefault(confirmation, q.Setting):
		o.reason = fmt.Sprintf("is %s faster with %s at %v, but that setting lost in %s", Percent(c.aBest.gain()), q.Setting, c.aBest.cell, confirmation.After)
	default:
		o.gain = c.aBest.gain()
		o.reason = fmt.Sprintf("is up to %s faster with %s (%v), and nowhere shown to be slower", Percent(o.gain), q.Setting, c.aBest.cell)
	}
	return o
}

// losesToDefault reports whether the question that proposed a setting prefers the default to it.
func (r *Report) losesToDefault(confirmation asks.Confirmation, setting string) bool {
	for _, v := range r.Verdicts {
		i := slices.IndexFunc(v.Ranking, func(name string) bool { return confirmation.Setting(name) == setting })
		if v.Question != confirmation.After || i < 0 {
			continue
		}
		standard := v.agenda.standard
		if c := v.contest(standard, v.Ranking[i]); c.pick == standard || c.outranks(standard) {
			return true
		}
	}
	return false
}

// Entries turns reports into profile entries, one for each CPU model for which a
// setting was measured. Where machines of one model disagree, the default stays.
func Entries(reports []*Report) (entries []profile.Entry) {
	for _, r := range reports {
		if r.Recommendation == nil || len(r.Recommendation.outcomes) == 0 {
			continue
		}
		i := slices.IndexFunc(entries, func(e profile.Entry) bool { return e.Model == r.Machine.Model })
		if i < 0 {
			i = len(entries)
			entries = append(entries, profile.Entry{Model: r.Machine.Model, Settings: map[string]string{}})
		}
		for _, o := range r.Recommendation.outcomes {
			// Keys that were measured together stand or fall together.
			for key, value := range o.settings() {
				if have, again := entries[i].Settings[key]; again && have != value {
					o.gain = 0
				}
			}
			maps.Copy(entries[i].Settings, o.settings())
		}
	}
	return entries
}
