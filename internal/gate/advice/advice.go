// Package advice has the result of probe try, apart from the machinery that reaches it.
package advice

import "github.com/spinwright/spinwright/internal/gate/compare"

// The advice that is not the name of a type.
const (
	Keep    = "keep"
	Unknown = "unknown"
)

// Deadlock is the outcome when there is a report. The others are package compare's.
const Deadlock = "deadlock"

// A Result has the rows of the race that decided: that of the advised swaps together, or else the hottest lock's.
type Result struct {
	*compare.Result
	Locks     []*Lock  `json:"locks"` // the hottest first
	Deadlocks []Report `json:"deadlocks,omitempty"`
	Commands  []string `json:"commands,omitempty"` // that go with the patch

	Raced        string `json:"raced,omitempty"` // what the rows' new side is
	Patch        []byte `json:"-"`
	NeedsExample bool   `json:"-"` // of a parallel benchmark
}

// A Lock is one that the module declares.
type Lock struct {
	Name     string `json:"name"`
	Position string `json:"position"`
	Type     string `json:"type"`
	Exported bool   `json:"exported"` // other modules can see its type
	Fixed    bool   `json:"fixed"`    // its type cannot change

	WaitShare float64 `json:"wait_share"` // of all the waiting for the module's locks
	Hot       bool    `json:"hot"`        // or named by --only
	Advice    string  `json:"advice"`
	Reason    string  `json:"reason"`
	*Gain             // if it is advised
	Trials    []Trial `json:"trials,omitempty"`
}

// A Gain is how many times faster one benchmark is with a swap.
type Gain struct {
	Benchmark string      `json:"benchmark"`
	Times     float64     `json:"gain"`
	Interval  *[2]float64 `json:"gain_interval"`
}

// A Trial is the race of one lock alone, with one type.
type Trial struct {
	Type    string         `json:"type"`
	Verdict string         `json:"verdict"` // improved, regressed, same, unknown or broken
	Rows    []*compare.Row `json:"rows"`
}

// A Report is one possible deadlock.
type Report struct {
	Locks []string `json:"locks"` // those that have a name
	Text  string   `json:"text"`
}

// Switches reports whether the advice is to change the lock's type.
func (l *Lock) Switches() bool { return l.Advice != Keep && l.Advice != Unknown }
