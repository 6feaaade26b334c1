package spin

import "github.com/spinwright/spinwright/internal/test/explore"

// The real one differs only in when it polls, and in how soon it gives up.
type Spinner struct{}

func Me() Spinner { return Spinner{} }

func (Spinner) Await(poll func() Sight) Outcome {
	for range min(CPUs(), 2) {
		switch poll() {
		case Taken:
			return Acquired
		case Hopeless:
			return Declined
		}
	}
	if Parallel() {
		return Stalled
	}
	return Declined
}

func (s Spinner) Contend(_ *uint32, poll func() Sight, _ func() bool) Outcome {
	if explore.Deviate(2) == 1 {
		return Declined
	}
	return s.Await(poll)
}

func (Spinner) Slept()                      {}
func (Spinner) StandAside(*uint32, float64) {}
