package watch

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestDelays(t *testing.T) {
	var kinds [4]int // none, yield, short, long
	differ := 0
	for seed := range uint64(1000) {
		d := delay(seed, 7, 1)
		switch {
		case d != delay(seed, 7, 1):
			t.Fatal("a seed does not repeat its delay")
		case d <= yield:
			kinds[d]++
		case d <= 100*time.Microsecond:
			kinds[2]++
		default:
			kinds[3]++
		}
		if (d > yield) != (delay(seed, 8, 1) > yield) {
			differ++
		}
	}
	if min(kinds[0], kinds[1], kinds[2], kinds[3], differ) < 100 {
		t.Errorf("the kinds are %v, and two sites differ %d times", kinds, differ)
	}
	for seed := range uint64(50) {
		var total time.Duration
		for visit := range uint32(20_000) {
			total += delay(seed, 7, visit+1)
		}
		if total > 250*time.Millisecond {
			t.Errorf("a loop is delayed by %v", total)
		}
	}
}

func TestNothingSleepsInABubble(t *testing.T) {
	startShaking("1")
	defer stopShaking()
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		for site := range uint32(200) {
			Shake(site)
		}
		if Timer(time.Hour); time.Since(began) != 0 || longest != 0 {
			t.Errorf("the clock has moved by %v, and the longest timer is %v", time.Since(began), longest)
		}
	})
}
