package main

import (
	"os"
	"slices"

	"github.com/spinwright/spinwright/internal/probe/harness"
)

// LockEntry numbers the first of the two measured loops round the nth polling loop.
func (t target) LockEntry(n int) int { return len(t.WordOps) + 2*n }

// Repeated lists the polling loops whose delay can be made longer.
func (t target) Repeated() []loop {
	return slices.DeleteFunc(t.Loops(32), func(l loop) bool { return l.Acquire != "TTAS" || l.Delay == "Loop" || l.Delay == "WFE" })
}

// RepeatedEntry numbers the measured loop round the nth of those.
func (t target) RepeatedEntry(n int) int { return t.LockEntry(len(t.Loops(32))) + n }

// Layouts numbers the copies of a loop.
func (target) Layouts() (layouts []int) {
	for i := range harness.Layouts {
		layouts = append(layouts, i)
	}
	return layouts
}

// Entry is the place of one copy of a loop in the table.
func (target) Entry(loop, layout int) int { return loop*harness.Layouts + layout }

// DelayMacros returns the library's own delays. They are copied, because the go
// command does not notice a change to a header in another folder.
func (t target) DelayMacros() (string, error) {
	text, err := os.ReadFile("arch/" + t.Arch + "/delays_" + t.Arch + ".h")
	return string(text), err
}
