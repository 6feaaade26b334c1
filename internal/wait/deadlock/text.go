package deadlock

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

var (
	meanings = map[Certainty]string{
		Stuck: "it happened",
		Cycle: "these very locks were taken so, though not at the same time",
		Class: "the same fields or variables were taken so, in different objects",
	}
	waitings = map[Wait]string{
		Unwatched: "waits for a lock that is not watched", Once: "waits for a sync.Once", Cond: "waits on a Cond", WaitGroup: "waits for a WaitGroup",
		Send: "waits to send on a channel", Receive: "waits to receive from a channel", Select: "waits in a select", Busy: "runs, sleeps or waits for the system",
	}
)

// Text gives an opening, the report's sentence, its certainty, and the stacks. Those are laid out as the runtime's are, so that editors find their lines.
func (r Report) Text(opening string) string {
	const mostParts = 12 // of which the sentence has the first few, and they say most
	var text strings.Builder
	sentence := opening + r.sentence()
	if opening == "" {
		sentence = strings.ToUpper(sentence[:1]) + sentence[1:]
	}
	fmt.Fprintf(&text, "%s.\nCertainty: %s (%s).\n", sentence, r.Certainty, meanings[r.Certainty])
	for _, p := range r.Parts[:min(len(r.Parts), mostParts)] {
		text.WriteString("\n" + p.stacks(r.Certainty == Stuck))
	}
	if more := len(r.Parts) - mostParts; more > 0 {
		fmt.Fprintf(&text, "\nand %d more\n", more)
	}
	return text.String()
}

// sentence names the locks and the lines.
func (r Report) sentence() string {
	first := r.Parts[0]
	if len(r.Parts) == 1 && first.takesAgain() {
		held := first.Holds[0]
		return fmt.Sprintf("%s: %s at %s, and again at %s", takenAgain(held, first.Wanted), held.lock(), held.place(), first.Wanted.place())
	}
	if r.Certainty != Stuck {
		var steps []string
		for _, p := range r.Parts {
			steps = append(steps, fmt.Sprintf("%s at %s and then %s at %s", p.Holds[0].lock(), p.Holds[0].place(), p.Wanted.lock(), p.Wanted.place()))
		}
		lead := map[Certainty]string{Cycle: "locks are taken in an order that forms a cycle", Class: "classes of lock are taken in conflicting orders"}[r.Certainty]
		return fmt.Sprintf("%d %s: %s", len(r.Parts), lead, strings.Join(steps, "; "))
	}
	waiting := 0
	for _, p := range r.Parts {
		waiting += 1 + p.Alike
	}
	switch {
	case slices.ContainsFunc(r.Parts, func(p Part) bool { return p.Waits == Ended }):
		return "a hold is never released: " + Describe(r.Parts)
	case waiting == 1:
		return "a goroutine can never go on: " + Describe(r.Parts)
	}
	return fmt.Sprintf("%d goroutines can never go on: %s", waiting, Describe(r.Parts))
}

// Describe says in one clause each what the first few parts do.
func Describe(parts []Part) string {
	const mostClauses = 4
	var clauses []string
	for _, p := range parts[:min(len(parts), mostClauses)] {
		clauses = append(clauses, p.subject()+" "+p.clause())
	}
	if len(parts) > mostClauses {
		clauses = append(clauses, "and there are more")
	}
	return strings.Join(clauses, "; ")
}

func (p Part) takesAgain() bool {
	return p.Waits == Lock && len(p.Holds) == 1 && p.Holds[0].Lock == p.Wanted.Lock
}

func takenAgain(held, wanted Access) string {
	switch {
	case held.Shared && wanted.Shared:
		return "a goroutine read-locks a lock twice, and would wait for ever if a writer came between"
	case held.Shared:
		return "a goroutine locks a lock that it has read-locked"
	case wanted.Shared:
		return "a goroutine read-locks a lock that it has locked"
	}
	return "a goroutine locks a lock twice"
}

// subject is the function that a part begins in, with no package: "Server.Close".
func (p Part) subject() string {
	at := p.Wanted.At()
	if len(p.Holds) > 0 {
		at = p.Holds[0].At()
	}
	_, name, _ := strings.Cut(path.Base(strings.NewReplacer("(*", "", ")", "", "[...]", "").Replace(at.Function)), ".")
	if name = cmp.Or(name, "a goroutine"); p.Alike > 0 {
		return fmt.Sprintf("%s (in %d goroutines)", name, 1+p.Alike)
	}
	return name
}

func (p Part) clause() string {
	const mostHolds = 3
	var steps []string
	for _, h := range p.Holds[:min(len(p.Holds), mostHolds)] {
		steps = append(steps, fmt.Sprintf("%s %s at %s", h.verb(), h.lock(), h.place()))
	}
	if p.Waits == Ended {
		return strings.Join(steps, " and ") + ", and its goroutine has ended"
	}
	return strings.Join(append(steps, p.waiting(p.Wanted.lock())+" at "+p.Wanted.place()), " and ")
}

func (p Part) waiting(lock string) string {
	if p.Waits == Lock && p.Wanted.Shared {
		return "waits to read-lock " + lock
	}
	return cmp.Or(waitings[p.Waits], "waits for "+lock)
}

func (p Part) stacks(isStuck bool) string {
	var text strings.Builder
	subject := fmt.Sprintf("goroutine %d", p.Goroutine)
	if p.Goroutine == 0 {
		subject = "a goroutine"
	} else if p.Alike > 0 {
		subject += fmt.Sprintf(", like %d more,", p.Alike)
	}
	for _, h := range p.Holds[:min(len(p.Holds), MostHolds)] {
		fmt.Fprintf(&text, "%s %s %s here:\n%s", subject, h.verb(), h.lockAndAddress(), Trace(h.Stack))
		subject = "and"
	}
	switch {
	case p.Waits == Ended:
		text.WriteString("and has ended.\n")
	case isStuck:
		fmt.Fprintf(&text, "%s %s here:\n%s", subject, p.waiting(p.Wanted.lockAndAddress()), Trace(p.Wanted.Stack))
	default:
		fmt.Fprintf(&text, "and then, while it held that, %s %s here:\n%s", p.Wanted.verb(), p.Wanted.lockAndAddress(), Trace(p.Wanted.Stack))
	}
	if p.Started.Function != "" {
		fmt.Fprintf(&text, "created by %s\n\t%s:%d\n", p.Started.Function, p.Started.File, SourceLine(p.Started.Line))
	}
	return text.String()
}

// Trace gives a stack.
func Trace(stack []Frame) string {
	var text strings.Builder
	for _, f := range stack {
		fmt.Fprintf(&text, "%s()\n\t%s:%d\n", f.Function, f.File, SourceLine(f.Line))
	}
	return text.String()
}

func (a Access) verb() string {
	if a.Shared {
		return "read-locked"
	}
	return "locked"
}

func (a Access) lock() string {
	if a.Name == "" && a.Address == 0 {
		return "a lock"
	}
	return cmp.Or(a.Name, fmt.Sprintf("%#x", a.Address))
}

func (a Access) lockAndAddress() string {
	if a.Name == "" || a.Address == 0 {
		return a.lock()
	}
	return fmt.Sprintf("%s (%#x)", a.Name, a.Address)
}

// place is short, since the stack has the whole path.
func (a Access) place() string {
	at := a.At()
	if at.File == "" {
		return "a line of the standard library"
	}
	return fmt.Sprintf("%s:%d", path.Base(at.File), SourceLine(at.Line))
}
