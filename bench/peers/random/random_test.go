package main

import (
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// The command that a report prints must mean the same load tomorrow.
func TestASeedAndANumberNameALoad(t *testing.T) {
	for f, want := range map[family]string{
		mutexes:   "67 workers, inside: ask 273ns, between: compute ~1.73µs, 3 busy neighbours",
		rwMutexes: "67 workers, inside: ask 273ns, between: compute ~1.73µs, 1 write in 220, 3 busy neighbours",
		queues:    "33 senders: compute ~1.73µs, 69 receivers: ask 273ns, capacity 14, 3 busy neighbours, cancellable",
	} {
		if got := draw(f, 1, 2).String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestLoadsAreValidAndVaried(t *testing.T) {
	var text strings.Builder
	for n := range 1000 {
		rw, q := draw(rwMutexes, 7, n), draw(queues, 7, n)
		if rw.workers < 2 || rw.writers >= rw.workers || (rw.writers == 0) == (rw.writeEvery == 0) {
			t.Fatalf("%v", rw)
		}
		if q.capacity < 1 || q.objects < 1 || q.objects > min(q.workers, q.receivers) {
			t.Fatalf("%v", q)
		}
		text.WriteString(rw.String() + q.String())
	}
	testkit.Has(t, text.String(), append(kindNames[:], "only write", "spread over", "bursts", "neighbours", "cancellable")...)
}

func TestEveryTypeRunsAndStops(t *testing.T) {
	for _, s := range subjects {
		for n := range 12 {
			for _, c := range []contender{s.ours, s.peer} {
				if got := c.run(draw(s.family, 7, n), time.Millisecond, n%2 == 0); got.rate <= 0 {
					t.Errorf("%s, load %d: %+v", s.name, n, got)
				}
			}
		}
	}
}

func TestTheLimits(t *testing.T) {
	const ms = time.Millisecond
	peer := sample{rate: 100, cpu: 1, longestCall: 5 * ms, longestGap: 5 * ms, bystander: ms}
	var all outcomes
	for want, ours := range map[string]sample{
		"":             {rate: 81, cpu: 1, longestCall: 20 * ms, longestGap: 20 * ms, bystander: 1265 * time.Microsecond},
		"throughput":   {rate: 50, cpu: 1},
		"longest wait": {rate: 200, cpu: 1, longestGap: 21 * ms},
		"bystander":    {rate: 100, cpu: 1, bystander: 2 * ms},
	} {
		o := &outcome{plain: []pair{{ours, peer}}, watched: []pair{{ours, peer}}}
		if got := strings.Join(o.faults(), ", "); got != want {
			t.Errorf("over the limit: %q, want %q", got, want)
		}
		all = append(all, o)
	}
	testkit.Has(t, strings.Join(all.summary(subjects[0]), " "), "0.95 - (0) - (0) 2.00 0.50 1 1.00 1 1")
}

func TestBadArguments(t *testing.T) {
	_, err := choose([]string{"tas.Lok"})
	testkit.ErrorHas(t, err, "tas.Lok", "tas.Mutex")
	o := options{length: time.Millisecond}
	testkit.ErrorHas(t, o.selectLoads(5, "3,x"), `"x"`)
	testkit.ErrorHas(t, o.selectLoads(0, ""), "-loads")
}
