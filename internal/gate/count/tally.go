package count

// An Edge is a call, by the addresses of the instruction and of the function that it calls.
type Edge struct{ From, To uint64 }

// A Profile says how often each instruction ran, and each call was made.
type Profile struct {
	Self  map[uint64]float64 // by address
	Calls map[Edge]float64
}

// A tally is the timed part of one call of a benchmark.
type tally struct {
	Profile
	instructions float64
	systemCalls  float64 // but for the runtime's own

	idles    float64 // times that the one P had nothing to run
	stops    int     // of the timer
	parallel bool
}

func newTally() *tally { return &tally{Profile: Profile{map[uint64]float64{}, map[Edge]float64{}}} }

// add adds a multiple of another's profile, instructions and system calls.
func (t *tally) add(other *tally, factor float64) {
	for address, n := range other.Self {
		t.Self[address] += factor * n
	}
	for edge, n := range other.Calls {
		t.Calls[edge] += factor * n
	}
	t.instructions += factor * other.instructions
	t.systemCalls += factor * other.systemCalls
}

// perOperation takes off a tally of fewer iterations, which may be empty, and divides by the difference of their counts.
func (t *tally) perOperation(short *tally, iterations int) *tally {
	// Whole counts subtract exactly. Divided first, a large fixed cost would leave its rounding behind.
	extra, one := newTally(), newTally()
	extra.add(t, 1)
	extra.add(short, -1)
	one.add(extra, 1/float64(iterations))
	one.idles, one.stops, one.parallel = t.idles-short.idles, t.stops, t.parallel
	return one
}
