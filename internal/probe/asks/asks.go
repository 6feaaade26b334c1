// Package asks knows what probe's own questions ask. It goes by their names and
// those of their variants, which is all that a saved run has, so package verdict
// needs to know no particular question.
package asks

import (
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/tune/host"
)

// A Side is one of the two choices in a Contrast.
type Side struct {
	Variant string
	Pick    string // the delay's or the acquire's name
}

// A Contrast is a question by name: two variants that differ in one factor.
type Contrast struct {
	ID    string // one of those below, or for an alternative the name of its instruction
	A, B  Side
	Under string // the other factor's value
	// Crossed asks the same under each other value of that factor.
	Crossed []Contrast
	// Alternatives race the CPU's other delay instructions against A.
	Alternatives []Contrast
}

// The questions by name.
const (
	InstructionOrLoop    = "delay"
	InstructionOrNothing = "nodelay"
	TASOrTTAS            = "acquire"
)

// A table is the variants of a spinlock question, named "acquire+delay".
type table []string

// delays lists a contrast of two delays for each acquire that has both, TTAS first.
func (t table) delays(a, b string) (found []Contrast) {
	for _, acquire := range []string{"ttas", "tas"} {
		found = t.add(found, Side{acquire + "+" + a, a}, Side{acquire + "+" + b, b}, acquire)
	}
	return found
}

// acquires lists a contrast of TAS and TTAS for each of the delays that has both.
func (t table) acquires(delays ...string) (found []Contrast) {
	for _, delay := range delays {
		found = t.add(found, Side{"tas+" + delay, "tas"}, Side{"ttas+" + delay, "ttas"}, delay)
	}
	return found
}

func (t table) add(found []Contrast, a, b Side, under string) []Contrast {
	if !slices.Contains(t, a.Variant) || !slices.Contains(t, b.Variant) {
		return found
	}
	return append(found, Contrast{A: a, B: b, Under: under})
}

// Contrasts returns the questions by name that these variants can answer.
func Contrasts(variants []string) (contrasts []Contrast) {
	t := table(variants)
	instruction := Instruction(variants)
	ask := func(id string, found, alternatives []Contrast) {
		if len(found) > 0 {
			c := found[0]
			c.ID, c.Crossed, c.Alternatives = id, found[1:], alternatives
			contrasts = append(contrasts, c)
		}
	}
	var alternatives []Contrast
	for _, other := range []string{"sb", "yield", "wfe", "tpause"} {
		if found := append(t.delays(other, instruction), t.lengths(other, instruction)...); len(found) > 0 {
			found[0].ID = other
			alternatives = append(alternatives, found[0])
		}
	}
	ask(InstructionOrLoop, t.delays(instruction, "loop"), alternatives)
	ask(InstructionOrNothing, t.delays(instruction, "none"), nil)
	ask(TASOrTTAS, t.acquires(instruction, "loop", "none"), nil)
	ask(AtEqualLength, t.lengths(instruction, "loop"), alternatives)
	return contrasts
}

// Instruction returns the usual delay of the CPU that has these variants. YIELD does nothing on most Arm cores, so there it is ISB.
func Instruction(variants []string) string {
	if slices.ContainsFunc(variants, func(name string) bool { return strings.HasSuffix(name, "+isb") || strings.HasPrefix(name, "isb:") }) {
		return "isb"
	}
	return "pause"
}

// Delay returns the delay in a spinlock variant's name, or "". With a length, that is all of it.
func Delay(variant string) string {
	if kind, _ := Length(variant); kind != "" {
		return variant
	}
	_, delay, _ := strings.Cut(variant, "+")
	return delay
}

// WaitFree reports whether a variant is one instruction that cannot fail. The
// hardware may serve such workers unevenly, but nothing that they do starves one.
func WaitFree(m host.Machine, question, variant string) bool {
	if question != "fetchadd" && question != "exchange" {
		return false
	}
	if variant == "intrinsic" {
		return m.Arch == "amd64" || m.Atomics == "lse"
	}
	return slices.Contains([]string{"xadd", "xchg", "lse"}, variant)
}

// Separators join the two factors in a variant's name, as in "ttas+isb" and "table:8".
const Separators = "+:"
