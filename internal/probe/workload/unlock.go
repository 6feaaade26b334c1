package workload

import (
	"slices"

	"github.com/spinwright/spinwright/internal/probe/runner"
)

// unlockQuestion shows what a lock costs when nobody else wants it.
func unlockQuestion() *runner.Question {
	others := func(v runner.Variant) bool { return v.Name != "tas.Lock" && v.Name != "sync.Mutex" }
	return &runner.Question{
		Name: "unlock", About: "an uncontended tas.Lock and sync.Mutex",
		Modes: goroutinesOnly, Workers: func(int) runner.Axis[int] { return runner.Axis[int]{{1}} },
		Variants: slices.DeleteFunc(lockQuestion().Variants, others),
	}
}
