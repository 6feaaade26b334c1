package spin

import (
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

var origin = clock.Start()

// Now returns the time since the program began, at the cost of one reading of the clock. In a testing/synctest
// bubble it stands still, and is mostly negative. No wait may depend on its moving on.
func Now() time.Duration { return origin.Elapsed() }
