package spin

// A Sight is what one poll of a lock shows.
type Sight uint8

// The sights.
const (
	Taken         Sight = iota // by the caller
	Held                       // by a goroutine that is probably running
	ChangingHands              // to one that is about to run
	Hopeless                   // the caller would do better to sleep
)

// An Outcome is how spinning ended.
type Outcome uint8

// The outcomes.
const (
	Acquired Outcome = iota
	Stalled          // one hold outlasted the limit
	Declined         // spinning would not pay
)

// outcomeOf goes by a spinner's last poll.
func outcomeOf(last Sight) Outcome {
	switch last {
	case Taken:
		return Acquired
	case Hopeless:
		return Declined
	}
	return Stalled
}
