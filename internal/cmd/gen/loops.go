package main

import (
	"os"

	"github.com/spinwright/spinwright/internal/probe/harness"
)

// LockEntry numbers the first of the two measured loops round the nth polling loop.
func (t target) LockEntry(n int) int { return len(t.WordOps) + 2*n }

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
