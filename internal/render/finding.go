package render

import (
	"fmt"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/try/advice"
)

var whys = map[advice.Why]string{
	advice.NotMeasured: "it was not measured",
	advice.NotNamed:    "--only leaves it out",
	advice.NothingHot:  "no profile showed contention for any lock",
	advice.Cold:        "no profile showed much waiting for it",
	advice.OnlyInTests: "only tests have it",
	advice.CrowdedOut:  "the hotter locks took the time",
	advice.NotTried:    "it was not tried",
}

func lockReason(l *advice.Lock) string {
	switch l.Why {
	case advice.Fixed:
		return "its type cannot change: " + Note(l.Obstacle)
	case advice.Watched:
		return "it was watched as a " + l.Grounds[0].Type + ", and not raced"
	case advice.NothingToRace:
		return "there is no benchmark to race it on, so give a load with --run"
	case advice.ColdInBenchmarks:
		return "no benchmark contends for it as the profiles do, so give a load with --run; " + grounds(l)
	case advice.Confirmed:
		return Finding(l.Grounds[0].Finding)
	case advice.ConfirmedWithOthers:
		return "alone, " + Finding(l.Grounds[0].Finding)
	case advice.NoWinner:
		return grounds(l)
	}
	return whys[l.Why]
}

func grounds(l *advice.Lock) string {
	return strings.Join(each(l.Grounds, func(t advice.Trial) string {
		if t.Verdict == compare.Improved {
			return "with " + t.Type + ", " + Finding(t.Finding) + ", but that was not confirmed"
		}
		return "with " + t.Type + ", " + Finding(t.Finding)
	}), "; ")
}

// Finding says what a race showed, as a clause.
func Finding(f advice.Finding) string {
	switch f.Basis {
	case advice.NoGain:
		return fmt.Sprintf("no benchmark gains over %.3g%%; at best, %s", 100*f.Row.Threshold, speedUp(f.Row))
	case advice.SmallGain:
		return fmt.Sprintf("a gain of %.3g%% was not shown, and one of %.3g%% is ruled out: %s", 100*f.Row.Threshold, 200*f.Row.Threshold, speedUp(f.Row))
	case advice.MayBeLoss:
		return speedUp(f.Row) + ", which may be a loss"
	case advice.MayBeGain:
		return speedUp(f.Row) + ", which may or may not be a gain"
	case advice.GainInDoubt:
		return speedUp(f.Row) + ", but " + Why(f.Race)
	case advice.Fails:
		return f.Row.Name + " fails"
	case advice.Unbuilt:
		return "it does not build: " + oneLine(f.Detail)
	case advice.NotLinked:
		return "no benchmark links it"
	case advice.NoTime:
		return "the time was too short for a race"
	case advice.NothingCompared:
		return "no benchmark could be compared in the time"
	}
	if f.Recheck != nil {
		return speedUp(f.Row) + ", but in the race to confirm that, " + Finding(*f.Recheck)
	}
	return speedUp(f.Row)
}

func speedUp(r *compare.Row) string {
	g := advice.GainOf(r)
	text := fmt.Sprintf("%s is %.2f times as fast", r.Name, g.Times)
	if r.Unit == "metric" {
		text = fmt.Sprintf("the metric is %.2f times as good", g.Times)
	} else if r.Unit != "sec/op" {
		text = fmt.Sprintf("%s is %.2f times as good in %s", r.Name, g.Times, r.Unit)
	}
	if g.Interval == nil {
		return text + " (from too few samples)"
	}
	return text + fmt.Sprintf(" (%.2f to %.2f)", g.Interval[0], g.Interval[1])
}
