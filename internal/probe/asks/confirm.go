package asks

import (
	"slices"
	"strings"
)

// A Confirmation is the fresh measurement that a setting must pass before it is
// recommended. The best of many variants is partly lucky, and a bare loop is not
// the library's lock.
type Confirmation struct {
	Name    string // of the question that makes it
	After   string // the question that proposes the candidate
	Subject string // what the setting is for
	// Setting returns what a variant of that question stands for, in SPINWRIGHT's syntax.
	Setting func(variant string) string
}

// The variants of a confirmation.
const (
	Default   = "default"
	Candidate = "candidate"
)

// The confirmations.
var (
	TuneLock = Confirmation{"tune", "spin", "tas.Lock", func(variant string) string {
		acquire, delay, _ := strings.Cut(variant, "+")
		return "delay=" + delay + ",acquire=" + acquire
	}}
	TuneLog = Confirmation{"tune-wal", "wal", "wal", func(variant string) string {
		way, locks, _ := strings.Cut(variant, ":")
		return "wal.reserve=" + way + ",wal.locks=" + locks
	}}
	Confirmations = []Confirmation{TuneLock, TuneLog}
)

// Confirms reports whether a question is a confirmation.
func Confirms(question string) bool {
	return slices.ContainsFunc(Confirmations, func(c Confirmation) bool { return c.Name == question })
}
