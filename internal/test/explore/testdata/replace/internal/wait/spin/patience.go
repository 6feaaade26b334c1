package spin

// The real one differs only in when it looks, and in how often.
type (
	Patience struct{}
	Plan     struct{}
)

func (*Patience) Lead(_, _ int, look func() int) { look() }
func (*Patience) Begin() (Plan, bool)            { return Plan{}, Parallel() }
func (*Patience) End(Plan)                       {}
func (*Plan) Wait(moved func() bool)             { moved() }
