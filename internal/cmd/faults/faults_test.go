package main

import (
	"strconv"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestEveryFaultStillApplies(t *testing.T) {
	for _, f := range faults {
		if _, err := f.source(testkit.Root()); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}

func TestCommitsTakeTurnsAtEveryFault(t *testing.T) {
	const shares, commits = 6, 60
	planted := map[fault]bool{}
	for commit := range commits {
		chosen := share(strconv.Itoa(commit), shares)
		for _, f := range chosen {
			planted[f] = true
		}
		if len(chosen) > len(faults)/shares+1 {
			t.Fatalf("a share has %d of %d", len(chosen), len(faults))
		}
	}
	if len(planted) != len(faults) {
		t.Errorf("%d of %d were planted", len(planted), len(faults))
	}
}
