package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/knobs"
	"github.com/spinwright/spinwright/internal/results"
)

// A Recommendation says how to set the library up on this machine.
type Recommendation struct {
	// Setting is in SPINWRIGHT's syntax. Empty means "keep the default".
	Setting string `json:"setting"`
	Reason  string `json:"reason"`

	// Settings has every setting that was measured. An empty value is the default.
	Settings map[string]string `json:"-"`
}

func recommend(r *Report) *Recommendation {
	rec := &Recommendation{Settings: map[string]string{}}
	var reasons []string
	has := func(name string) *results.Question {
		i := slices.IndexFunc(r.Run.Questions, func(q *results.Question) bool { return q.Name == name })
		if i < 0 {
			return nil
		}
		return r.Run.Questions[i]
	}
	if q := has(results.Tune); q != nil && q.Setting != "" {
		why := rec.consider(Question(q, r.Machine.Emulated), choice{results.TuneDefault, results.TuneCandidate, q.Setting})
		reasons = append(reasons, "tas.Lock "+why)
	} else if has("spin") != nil {
		reasons = append(reasons, "tas.Lock itself was not measured with another setting")
	}
	if q := has("wal"); q != nil {
		v := Question(q, r.Machine.Emulated)
		d := knobs.Defaults()
		choice := choice{current: fmt.Sprintf("%s:%d", d.WALReserve, d.WALLocks)}
		if len(v.Ranking) > 0 {
			way, locks, _ := strings.Cut(v.Ranking[0], ":")
			choice.candidate, choice.setting = v.Ranking[0], "wal.reserve="+way+",wal.locks="+locks
		}
		reasons = append(reasons, "wal "+rec.consider(v, choice))
	}
	if reasons == nil {
		return nil
	}
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(rec.Settings)) {
		if rec.Settings[key] != "" {
			fields = append(fields, key+"="+rec.Settings[key])
		}
	}
	rec.Setting, rec.Reason = strings.Join(fields, ","), strings.Join(reasons, "; ")
	return rec
}

// A choice is between the variant that stands for the default and another.
type choice struct{ current, candidate, setting string }

// consider adopts the candidate if it is faster somewhere and slower nowhere.
func (rec *Recommendation) consider(v *Verdict, c choice) (why string) {
	if !v.Conclusive || !slices.Contains(v.Ranking, c.current) {
		return "was not compared with its default (" + strings.TrimPrefix(v.Reason, "no winner: ") + ")"
	}
	gains, gain := v.worst(c.current, c.candidate)
	loses, loss := v.worst(c.candidate, c.current)
	adopt := gains != nil && loses == nil
	for field := range strings.SplitSeq(c.setting, ",") {
		key, value, _ := strings.Cut(field, "=")
		if rec.Settings[key] = ""; adopt {
			rec.Settings[key] = value
		}
	}
	switch {
	case adopt:
		return fmt.Sprintf("is up to %s faster with %s (%v), and nowhere slower", Percent(gain), c.setting, gains)
	case loses != nil:
		return fmt.Sprintf("takes up to %s longer with %s (%v)", Percent(loss), c.setting, loses)
	}
	return "is no faster with " + c.setting
}
