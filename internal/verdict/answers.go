package verdict

import (
	"fmt"
	"slices"
	"strings"
)

// An Answer settles one factor of the acquire × delay table in words.
type Answer struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// answers varies one factor at a time, and holds the other at the leader's.
func (v *Verdict) answers() []Answer {
	acquire, delay, ok := strings.Cut(v.Ranking[0], "+")
	if !ok {
		return nil
	}
	var answers []Answer
	// Arm's YIELD is a no-op on most cores, so the question there is about ISB.
	instruction := acquire + "+isb"
	if !slices.Contains(v.Ranking, instruction) {
		instruction = acquire + "+pause"
	}
	if a, ok := v.contrast(instruction, acquire+"+loop", strings.ToUpper(instruction[len(acquire)+1:]), "a plain loop"); ok {
		answers = append(answers, Answer{"A delay instruction or a plain loop?", a})
	}
	if a, ok := v.contrast("tas+"+delay, "ttas+"+delay, "TAS", "TTAS"); ok {
		answers = append(answers, Answer{"TAS or TTAS?", a})
	}
	return answers
}

func (v *Verdict) contrast(a, b, aName, bName string) (string, bool) {
	if !slices.Contains(v.Ranking, a) || !slices.Contains(v.Ranking, b) {
		return "", false
	}
	aCell, aLoss := v.worst(a, b)
	bCell, bLoss := v.worst(b, a)
	if aLoss > bLoss {
		a, b, aName, bName, aCell, bCell, aLoss, bLoss = b, a, bName, aName, bCell, aCell, bLoss, aLoss
	}
	if bCell == nil {
		return fmt.Sprintf("No difference between %s and %s.", a, b), true
	}
	s := fmt.Sprintf("%s takes up to %s longer (%v)", b, Percent(bLoss), bCell)
	if aCell == nil {
		return fmt.Sprintf("%s: %s, and never beats %s.", strings.ToUpper(aName[:1])+aName[1:], s, a), true
	}
	return fmt.Sprintf("It depends; the worst case favours %s over %s: %s, and %s up to %s (%v).", aName, bName, s, a, Percent(aLoss), aCell), true
}
