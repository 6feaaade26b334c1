// Random races the drop-in types against the standard ones, on loads that are drawn from a seed.
//
//	go run ./random [-seed 1] [-loads 100] [-only NUMBER,...] [-time 40ms] [-v] [TYPE...]
//
// It prints each load on which a type is over a limit, with the command that repeats it, and
// then a summary. Run nothing else meanwhile. A hundred loads take about two minutes for each type.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/tune/host"
)

type options struct {
	seed    uint64
	numbers []int
	length  time.Duration
	verbose bool
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "draw the loads from this")
	loads := flag.Int("loads", 100, "how many to draw")
	only := flag.String("only", "", "race only the loads with these `NUMBERS`, which have commas between")
	flag.DurationVar(&o.length, "time", 40*time.Millisecond, "the length of the shortest sample")
	flag.BoolVar(&o.verbose, "v", false, "print every load")
	flag.Parse()

	chosen, err := choose(flag.Args())
	if err == nil {
		err = o.selectLoads(*loads, *only)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "random:", err)
		os.Exit(2)
	}
	o.run(os.Stdout, chosen)
}

func choose(names []string) (chosen []subject, err error) {
	if len(names) == 0 {
		return subjects, nil
	}
	var known []string
	for _, s := range subjects {
		known = append(known, s.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no type %q; want one of %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, subjects[i])
	}
	return chosen, nil
}

func (o *options) selectLoads(loads int, only string) error {
	if loads < 1 || o.length <= 0 {
		return errors.New("-loads and -time must be more than zero")
	}
	if only == "" {
		for n := range loads {
			o.numbers = append(o.numbers, n+1)
		}
		return nil
	}
	o.verbose = true
	for field := range strings.SplitSeq(only, ",") {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 {
			return fmt.Errorf("-only: %q is not the number of a load", field)
		}
		o.numbers = append(o.numbers, n)
	}
	return nil
}

func (o *options) run(out io.Writer, chosen []subject) {
	fmt.Fprintf(out, "%s; seed %d\n", render.MachineLine(host.Detect()), o.seed)
	rows := [][]string{summaryHeading}
	for _, s := range chosen {
		fmt.Fprintf(out, "\n%s against %s\n", s.name, s.peerName)
		var all outcomes
		for _, n := range o.numbers {
			result := s.race(n, draw(s.family, o.seed, n), o.length)
			all = append(all, result)
			if len(result.faults()) > 0 {
				fmt.Fprintf(out, "%v; again: go run ./random -seed %d -only %d %s\n", result, o.seed, n, s.name)
			} else if o.verbose {
				fmt.Fprintln(out, result)
			}
		}
		rows = append(rows, all.summary(s))
	}
	d := &render.Doc{Markdown: true}
	d.Table(rows)
	fmt.Fprintf(out, "\n%s\n%s\n", d, legend)
}
