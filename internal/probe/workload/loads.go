package workload

import (
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

// thoughtLast lets the real loads go before empty holds with think time.
var thoughtLast = runner.Axis[time.Duration]{{0}, {}, {100 * time.Nanosecond}}

// realLoads returns what programs do with a lock, each with the given parameter.
// The first tier is empty, so that a short run needs none of them.
func realLoads(param string) func(cpus int) runner.Axis[runner.RealLoad] {
	const ns, µs = time.Nanosecond, time.Microsecond
	load := func(workers int, hold, think time.Duration, l harness.Load) runner.RealLoad {
		return runner.RealLoad{Workers: workers, Hold: hold, Think: think, Extra: l.Extra(param)}
	}
	working := func(workers int) []runner.RealLoad {
		return []runner.RealLoad{
			load(workers, 20*ns, 50*ns, harness.Plain),
			load(workers, 200*ns, 400*ns, harness.Plain),
			load(workers, 1*µs, 1*µs, harness.Plain),
			load(workers, 5*µs, 500*ns, harness.Plain), // the lock is the bottleneck
			load(workers, 200*ns, 400*ns, harness.Alloc),
			load(workers, 200*ns, 400*ns, harness.Syscall),
			load(workers, 200*ns, 400*ns, harness.Busy),
		}
	}
	return func(cpus int) runner.Axis[runner.RealLoad] {
		few, many := max(2, cpus), max(64, 2*cpus)
		return runner.Axis[runner.RealLoad]{
			{},
			append(working(few), load(many, 1*µs, 500*µs, harness.Paced)),
			working(many),
			{load(4096, 200*ns, 400*ns, harness.Plain), load(1024, 1*µs, 2*time.Millisecond, harness.Paced)},
		}
	}
}
