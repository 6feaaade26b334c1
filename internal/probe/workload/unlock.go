package workload

import (
	"slices"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
)

// unlockQuestion shows both ways in which tas.Lock can unlock on amd64. The library chooses
// one by the CPU's family, and there is no setting, so the other is only of interest.
func unlockQuestion() *runner.Question {
	locks := lockQuestion().Variants
	tasLock := locks[0]
	variants := []runner.Variant{tasLock}
	if raw.CanForceUnlock {
		variants = append(variants, unlockingBy("exchange", false, tasLock), unlockingBy("store", true, tasLock))
	}
	mutex := slices.IndexFunc(locks, func(v runner.Variant) bool { return v.Name == "sync.Mutex" })
	return &runner.Question{
		Name: "unlock", About: "an uncontended tas.Lock, and on amd64 each of its ways to unlock",
		Modes: goroutinesOnly, Workers: func(int) runner.Axis[int] { return runner.Axis[int]{{1}} },
		Variants: append(variants, locks[mutex]),
	}
}

func unlockingBy(name string, store bool, tasLock runner.Variant) runner.Variant {
	return runner.Variant{Name: name, Reference: true, New: func(c harness.Setup) (harness.Trial, error) {
		return whileForced(raw.ForceUnlock(store), tasLock, c)
	}}
}

// whileForced makes a trial of v that calls restore when it is over.
func whileForced(restore func(), v runner.Variant, c harness.Setup) (harness.Trial, error) {
	trial, err := v.New(c)
	return harness.Trial{Loop: trial.Loop, Check: func(ops uint64) error {
		restore()
		return trial.Check(ops)
	}}, err
}
