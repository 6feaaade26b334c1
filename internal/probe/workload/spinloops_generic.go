//go:build !(amd64 || arm64) || purego || race

package workload

import (
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
)

func spinLoop[L layout](a raw.Acquire, d raw.Delay) func(*harness.Worker, *guarded, int) {
	return spinLoopGo[L](a, d)
}

func assemblyFetchAdds[L layout]() []runner.Variant { return nil }
func assemblyExchanges[L layout]() []runner.Variant { return nil }
func assemblyFences[L layout]() []runner.Variant    { return nil }
