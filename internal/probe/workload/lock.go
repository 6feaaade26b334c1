package workload

import (
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

// A locked counter is a lock with its data beside it.
type locked[L any] struct {
	count uint64
	mu    L
}

func lockVariant[L any](name string, loop func(*harness.Worker, *locked[L])) runner.Variant {
	return variant(name, loop, func(s *locked[L]) uint64 { return s.count })
}

func lockQuestion() *runner.Question {
	return &runner.Question{
		Name: "lock", About: "whole locks round a counter, with empty holds and under real loads",
		Modes: goroutinesOnly, OtherModes: threadsOnRequest, Workers: upToThousands, Thinks: thoughtLast,
		RealLoads: realLoads(""),
		Variants:  inLayouts(lockVariants[l0], lockVariants[l1], lockVariants[l2], lockVariants[l3], lockVariants[l4], lockVariants[l5], lockVariants[l6], lockVariants[l7]),
	}
}
