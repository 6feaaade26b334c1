package spin

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
)

// The real one differs only in when it polls, and in how soon it gives up.
type Policy struct{}

func For(*uint32) *Policy { return nil }

func (*Policy) Poll(_ Role, _ *uint32, _ uint32, try func() bool) bool {
	return Parallel() && (try() || explore.Deviate(2) == 1 && try())
}

func Now() time.Duration { return explore.Now() }

// No tactic ever rests.
type Backoff struct{}

func (*Backoff) Resting(time.Duration) bool { return false }
func (*Backoff) Pay()                       {}
func (*Backoff) Fail(_, _, _ time.Duration) {}
