package workload

import (
	"strings"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wal/buffer"
)

// confirmation measures the library with its default settings, and with the best
// other ones that an earlier question found.
func confirmation(c asks.Confirmation, with func(knobs.Values, harness.Setup) (harness.Trial, error)) *runner.Question {
	var candidate knobs.Values
	return &runner.Question{
		Name: c.Name, Modes: goroutinesOnly,
		Variants: []runner.Variant{
			{Name: asks.Default, New: func(s harness.Setup) (harness.Trial, error) { return with(knobs.Defaults(), s) }},
			{Name: asks.Candidate, New: func(s harness.Setup) (harness.Trial, error) { return with(candidate, s) }},
		},
		Prepare: func(ranking []string) string {
			for _, name := range ranking {
				var ok bool
				candidate, ok = settingsOf(c.Setting(name))
				if ok && candidate != knobs.Defaults() {
					return c.Setting(name)
				}
			}
			return ""
		},
	}
}

// settingsOf applies a setting to the defaults.
func settingsOf(setting string) (values knobs.Values, ok bool) {
	values = knobs.Defaults()
	for field := range strings.SplitSeq(setting, ",") {
		key, value, _ := strings.Cut(field, "=")
		if values.Set(key, value) != nil {
			return values, false
		}
	}
	return values, true
}

func tuneLockQuestion() *runner.Question {
	tasLock := lockQuestion().Variants[0]
	q := confirmation(asks.TuneLock, func(settings knobs.Values, c harness.Setup) (harness.Trial, error) {
		return whileForced(knobs.Force(settings), tasLock, c)
	})
	q.Workers = func(cpus int) runner.Axis[int] { return runner.Axis[int]{{max(2, cpus), 2 * max(2, cpus)}} }
	q.Thinks, q.Hold = bothLoads, realHold
	return q
}

func tuneLogQuestion() *runner.Question {
	q := confirmation(asks.TuneLog, func(settings knobs.Values, c harness.Setup) (harness.Trial, error) {
		way, _ := buffer.ParseReservation(settings.WALReserve)
		return walVariant("", way, settings.WALLocks).New(c)
	})
	q.Workers, q.Extras = walWorkers, walSizes
	return q
}

// whileForced makes a trial of v that calls restore when it is over.
func whileForced(restore func(), v runner.Variant, c harness.Setup) (harness.Trial, error) {
	trial, err := v.New(c)
	return harness.Trial{Loop: trial.Loop, Check: func(ops uint64) error {
		restore()
		return trial.Check(ops)
	}}, err
}
