package textbook

import (
	"testing"
	"time"
)

func TestBudgetFollowsPostgreSQL(t *testing.T) {
	var b Budget
	for i, step := range []struct {
		slept       bool
		times, want int
	}{{true, 0, 100}, {true, 1, 99}, {false, 1, 199}, {false, 20, 1000}, {true, 1, 999}, {true, 2000, 10}} {
		for range step.times {
			b.Learn(step.slept)
		}
		if b.Spins() != step.want {
			t.Errorf("step %d: %d spins, want %d", i, b.Spins(), step.want)
		}
	}
}

func TestSleepsGrowAndStartAgain(t *testing.T) {
	last, restarts := NextSleep(0), 0
	if last != time.Millisecond {
		t.Fatalf("the first sleep is %v", last)
	}
	for range 1000 {
		next := NextSleep(last)
		if next == time.Millisecond && last > time.Second/2 {
			restarts++
		} else if next < last || next > 2*last || next > time.Second {
			t.Fatalf("%v after %v", next, last)
		}
		last = next
	}
	if restarts == 0 {
		t.Error("the sleeps never started again")
	}
}
