//go:build explore

package main

import (
	"fmt"
	"strings"
)

// A comparison claims that one cell is more than so many times another.
type comparison struct {
	claim  string
	larger cell
	times  float64
	other  cell
}

// What is known of these locks, and shows that the model can tell them apart.
var comparisons = []comparison{
	{"TAS moves more than TTAS", cell{"tas", 8}, 2, cell{"ttas", 8}},
	{"TAS moves more than TTAS", cell{"tas", 192}, 2, cell{"ttas", 192}},
	{"TAS grows with the CPUs", cell{"tas", 192}, 10, cell{"tas", 8}},
	{"a ticket lock grows with its waiters", cell{"ticket", 192}, 10, cell{"ticket", 8}},
	{"MCS does not grow", cell{"mcs", 8}, 0.9, cell{"mcs", 192}},
	{"readers that share a word move it", cell{"lwlock.Lock, reads only", 192}, 20, cell{"Sharded, reads only", 192}},
	{"without its shards, Sharded moves under twice what a Lock does", cell{"lwlock.Lock, 1 write in 1,000", 192}, 0.5, cell{"Sharded, 1 write in 1,000", 192}},
	{"adds to one word move it", cell{"Int64.Add", 192}, 20, cell{"Counter", 192}},
}

// flat allows for a goroutine that changes its route now and then.
const flat = 0.05

// What the library promises on every machine, for the first of these that a row's name
// contains. The ceilings are about a fifth over the counts at which the rows level off.
var ceilings = []struct {
	row   string
	lines float64
}{
	{"Sharded, reads only", flat},
	{"Counter", flat},
	{"Striped", flat},
	{"rcu, reads only", flat},
	{"rcu", 2 * flat},
	{"Sharded, 1 write in 10,000", 2.2},
	{"Sharded", 11}, // with no shards, a read touches the lock's line six times, and each write puts the readers to sleep
	{"in bursts", 42},
	{".Lock", 14},
	{"Bounded", 12},
	{"wal", 30},
}

// check reports whether every claim holds whose cells were counted.
func (t table) check() (passed bool) {
	passed = true
	fail := func(why string) {
		fmt.Println("--- FAIL: lines:", why)
		passed = false
	}
	for _, c := range comparisons {
		larger, has := t[c.larger]
		other, hasOther := t[c.other]
		if has && hasOther && larger <= c.times*other {
			fail(fmt.Sprintf("not so: %s: %.2f against %.2f", c.claim, larger, other))
		}
	}
	for c, lines := range t {
		if most, has := ceiling(c.row); has && lines > most {
			fail(fmt.Sprintf("%s moves %.2f lines on %d CPUs, and may move %v", c.row, lines, c.cpus, most))
		}
	}
	return passed
}

func ceiling(row string) (lines float64, has bool) {
	for _, c := range ceilings {
		if strings.Contains(row, c.row) {
			return c.lines, true
		}
	}
	return 0, false
}
