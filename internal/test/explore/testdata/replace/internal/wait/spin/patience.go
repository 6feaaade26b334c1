package spin

// The real one differs only in when it polls, and in how often.
type (
	Patience struct{}
	Plan     struct{}
)

func (*Patience) Begin(uint32, int) (Plan, bool) { return Plan{}, Parallel() }
func (*Patience) End(bool)                       {}
func (Plan) Poll(try func() bool) bool           { return try() }
