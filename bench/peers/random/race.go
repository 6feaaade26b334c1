package main

import (
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/cores"
	"github.com/spinwright/spinwright/internal/sys/affinity"
)

// The limits within which a type counts as a drop-in.
const (
	leastThroughput = 0.8

	mostWait, waitSlack           = 2, 10 * time.Millisecond
	mostBystander, bystanderSlack = 1.25, 15 * time.Microsecond
)

// An outcome is a load's samples, in pairs that were taken one after the other.
type outcome struct {
	number int
	load   load

	plain, watched []pair
	lineNs         []float64 // how long a cache line took between two CPUs, before each pair
}

type pair struct{ ours, peer sample }

// race measures a load, and again for longer whatever seems to be over a limit. Only the longer measurement is kept.
func (s subject) race(number int, l load, length time.Duration) *outcome {
	const plainRounds, watchedRounds = 3, 1
	const longerRounds, longerBy = 5, 2
	if l.neighbours > 0 {
		length *= 3 // they take a CPU for 10 ms at a time
	}
	o := &outcome{number: number, load: l}
	o.plain = s.rounds(o, plainRounds, length, false)
	if o.isSlow() {
		o.plain = s.rounds(o, longerRounds, longerBy*length, false)
	}
	o.watched = s.rounds(o, watchedRounds, 2*length, true)
	if o.waitsLong() || o.delaysBystander() {
		o.watched = s.rounds(o, longerRounds, 2*length, true)
	}
	return o
}

func (s subject) rounds(o *outcome, n int, length time.Duration, watched bool) []pair {
	pairs := make([]pair, n)
	for i := range pairs {
		o.gauge()
		p := &pairs[i]
		if (o.number+i)%2 == 0 {
			p.ours = s.ours.run(o.load, length, watched)
			p.peer = s.peer.run(o.load, length, watched)
		} else {
			p.peer = s.peer.run(o.load, length, watched)
			p.ours = s.ours.run(o.load, length, watched)
		}
	}
	return pairs
}

// gauge records nothing where threads cannot be pinned.
func (o *outcome) gauge() {
	if cpus := affinity.Allowed(); len(cpus) > 1 {
		if ns, err := cores.Bounce(cpus[0], cpus[1], 200*time.Microsecond); err == nil {
			o.lineNs = append(o.lineNs, ns)
		}
	}
}

func median[T any, N float64 | time.Duration](of []T, value func(T) N) N {
	if len(of) == 0 {
		return 0
	}
	values := make([]N, len(of))
	for i := range of {
		values[i] = value(of[i])
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (o *outcome) throughput() float64 {
	return median(o.plain, func(p pair) float64 { return p.ours.rate / p.peer.rate })
}

func (o *outcome) cpu() float64 {
	return median(o.plain, func(p pair) float64 { return p.ours.cpu / p.peer.cpu })
}

func (o *outcome) line() float64 { return median(o.lineNs, func(ns float64) float64 { return ns }) }

// times are one of the watched samples' times, at the median of the rounds.
type times struct{ ours, peer time.Duration }

func (o *outcome) times(value func(sample) time.Duration) times {
	return times{
		median(o.watched, func(p pair) time.Duration { return value(p.ours) }),
		median(o.watched, func(p pair) time.Duration { return value(p.peer) }),
	}
}

func (t times) exceed(factor float64, slack time.Duration) bool {
	return t.ours > time.Duration(factor*float64(t.peer))+slack
}

func (o *outcome) calls() times {
	return o.times(func(s sample) time.Duration { return s.longestCall })
}
func (o *outcome) gaps() times { return o.times(func(s sample) time.Duration { return s.longestGap }) }
func (o *outcome) bystander() times {
	return o.times(func(s sample) time.Duration { return s.bystander })
}

func (o *outcome) isSlow() bool { return o.throughput() < leastThroughput }

func (o *outcome) waitsLong() bool {
	return o.calls().exceed(mostWait, waitSlack) || o.gaps().exceed(mostWait, waitSlack)
}

func (o *outcome) delaysBystander() bool { return o.bystander().exceed(mostBystander, bystanderSlack) }
