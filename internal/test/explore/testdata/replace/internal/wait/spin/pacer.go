package spin

// The real one differs only in when it polls, and in how often.
type Pacer struct{}

func (*Pacer) Contend(try func() bool) bool { return AwaitProcess(try) }

func AwaitProcess(try func() bool) bool { return ParallelProcesses() && (try() || try()) }
