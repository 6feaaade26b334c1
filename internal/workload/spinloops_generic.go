//go:build !(amd64 || arm64) || purego || race

package workload

import (
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/runner"
)

func spinLoop(a raw.Acquire, d raw.Delay) func(*harness.Worker, *guarded, int) {
	return spinLoopGo(a, d)
}

func assemblyFetchAdds() []runner.Variant { return nil }
func assemblyExchanges() []runner.Variant { return nil }
func assemblyFences() []runner.Variant    { return nil }
