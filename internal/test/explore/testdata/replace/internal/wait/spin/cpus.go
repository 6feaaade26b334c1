package spin

import "github.com/spinwright/spinwright/internal/test/explore"

func Parallel() bool          { return explore.Set().CPUs > 1 }
func ParallelProcesses() bool { return Parallel() }
func RefreshParallel()        {}
func CPUs() int               { return max(1, explore.Set().CPUs) }
