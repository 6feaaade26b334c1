package compare

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
)

var (
	humps = regexp.MustCompile(`([a-z]{2})([A-Z][a-z])`) // as in opsPerSec
	words = regexp.MustCompile(`[\pL\d]+|/`)

	aTime = regexp.MustCompile(`^\d*(?:[nuµμm]?s(?:ecs?)?|(?:nano|micro|milli)?seconds?|min(?:ute)?s?|h|hrs?|hours?|days?)$`)
	// Without a "per", only these are taken for a cost. x/perf has turned ns into sec, and MB into B.
	aCost = regexp.MustCompile(`^(?:sec|ms|us|µs|b|bytes)$`)
	// Before a time, these may be either what is counted, as in ops_sec, or what is timed.
	countable = regexp.MustCompile(`[^s]s$|^(?:op|req|request|msg|tx|txn|iter|row|item|event|query|[kmgt]?i?b(?:it|yte)?)$`)
	aRate     = regexp.MustCompile(`^(?:throughput|bandwidth|rate|speed|[qrtf]ps|iops)$`)
	// A higher rate of these may be the worse one, or may only come with more work done.
	unwanted = regexp.MustCompile(`^(?:err|fail|miss|drop|timeout|retr(?:y|ies)|abort|conflict|alloc|gcs?$)`)
)

// Direction is that of a unit by its form alone: +1 if higher is better, -1 if lower is, and 0 in any doubt.
func Direction(unit string) int { return direction(nil, unit) }

// direction returns +1 if higher is better, -1 if lower is, and 0 in any doubt.
// It prefers metadata, which benchstat itself ignores, to the unit's form.
func direction(units benchfmt.UnitMetadataMap, unit string) int {
	if better := units.GetBetter(unit); better != 0 {
		return better
	}
	all := words.FindAllString(strings.ToLower(humps.ReplaceAllString(humps.ReplaceAllString(unit, "$1 $2"), "$1 $2")), -1)
	per := slices.IndexFunc(all, func(word string) bool { return word == "/" || word == "per" })
	if per < 0 {
		return directionOfAmount(all)
	}
	above, below := all[:per], all[per+1:]
	timeAbove := len(above) > 0 && aTime.MatchString(above[len(above)-1])
	switch {
	case slices.ContainsFunc(below, aTime.MatchString):
		if timeAbove || slices.ContainsFunc(above, unwanted.MatchString) {
			return 0
		}
		return +1
	case mayBeRate(above):
		return 0
	case timeAbove, len(below) > 0 && below[len(below)-1] == "op":
		return -1
	}
	return 0
}

func directionOfAmount(words []string) int {
	if len(words) > 0 && aCost.MatchString(words[len(words)-1]) && !mayBeRate(words) {
		return -1
	}
	return 0
}

// mayBeRate is for words with no "per" among them.
func mayBeRate(words []string) bool {
	for i, word := range words {
		if aRate.MatchString(word) || i > 0 && aTime.MatchString(word) && countable.MatchString(words[i-1]) {
			return true
		}
	}
	return false
}
