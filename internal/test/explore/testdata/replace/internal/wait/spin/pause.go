package spin

import (
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/test/explore"
)

// Nothing is calibrated, since that would carry from one run to the next.

func Pause(t time.Duration) time.Duration {
	explore.Spend(t)
	return t
}

func Cost(raw.Delay) time.Duration { return time.Nanosecond }

// Two polls show all that more would.
func Polls(raw.Delay) int { return 2 }
