package main

import (
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// Planting them all takes too long for CI. This keeps the list from rotting meanwhile.
func TestEveryFaultStillApplies(t *testing.T) {
	for _, f := range faults {
		if _, err := f.source(testkit.Root()); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}
