//go:build explore

// Counts prints how many cache lines move for each operation, on machines of several sizes,
// and checks the claims in claims.go. It works only as internal/cmd/explore builds it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

func main() {
	only := flag.String("run", "", "count only the rows that match `REGEXP`")
	sizes := flag.String("cpus", "2,8,32,96,192", "the machines' `SIZES`")
	cell := flag.String("cell", "", "print only the count of this `ROW`, for one size")
	flag.Parse()

	passed, err := run(*only, *sizes, *cell)
	if err != nil {
		fmt.Fprintln(os.Stderr, "explore:", err)
		os.Exit(2)
	}
	if !passed {
		os.Exit(1)
	}
}

func run(only, sizeList, cell string) (passed bool, err error) {
	var sizes []int
	for field := range strings.SplitSeq(sizeList, ",") {
		n, err := strconv.Atoi(field)
		if err != nil || n < 2 || n > model.MaxCPUs {
			return false, fmt.Errorf("%q CPUs: want 2 to %d", field, model.MaxCPUs)
		}
		sizes = append(sizes, n)
	}
	if cell != "" {
		only = "^" + regexp.QuoteMeta(cell) + "$"
	}
	pattern, err := regexp.Compile(only)
	if err != nil {
		return false, err
	}
	chosen := slices.DeleteFunc(subjects(), func(s subject) bool { return !pattern.MatchString(s.name) })
	if len(chosen) == 0 {
		return false, fmt.Errorf("no row matches %q", only)
	}
	if cell != "" {
		moves, err := chosen[0].count(sizes[0])
		fmt.Print(moves)
		return true, err
	}
	t, err := countAll(chosen, sizes)
	if err != nil {
		return false, err
	}
	t.print(chosen, sizes)
	return t.check(), nil
}

// count runs the machine, and returns the lines that moved for each operation.
func (s subject) count(cpus int) (float64, error) {
	debug.SetGCPercent(-1) // a line is known by its address, which must not be used twice
	model.SetCPUs(cpus)
	operation := s.start()
	var ops, movesInWarmUp int
	err := model.Run(func(cpu int) {
		for {
			model.Spend(s.think(cpus))
			operation(cpu)
			ops++
			switch ops {
			case s.ops:
				movesInWarmUp = model.Moves()
			case 2 * s.ops:
				model.Stop()
			}
		}
	})
	return float64(model.Moves()-movesInWarmUp) / float64(s.ops), err
}

type cell struct {
	row  string
	cpus int
}

type table map[cell]float64

// countAll gives each cell a process, since the library has globals.
func countAll(chosen []subject, sizes []int) (table, error) {
	t := table{}
	var errs []error
	var mu sync.Mutex
	var wg sync.WaitGroup
	running := make(chan struct{}, runtime.NumCPU())
	for _, s := range chosen {
		for _, cpus := range sizes {
			running <- struct{}{}
			wg.Go(func() {
				defer func() { <-running }()
				moves, err := cell{s.name, cpus}.countApart()
				mu.Lock()
				defer mu.Unlock()
				t[cell{s.name, cpus}], errs = moves, append(errs, err)
			})
		}
	}
	wg.Wait()
	return t, errors.Join(errs...)
}

func (c cell) countApart() (float64, error) {
	cmd := exec.Command(os.Args[0], "-cell", c.row, "-cpus", strconv.Itoa(c.cpus))
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("%s on %d CPUs: %w", c.row, c.cpus, err)
	}
	return strconv.ParseFloat(string(out), 64)
}

func (t table) print(rows []subject, sizes []int) {
	fmt.Printf("%-32s", "lines moved for an operation")
	for _, cpus := range sizes {
		fmt.Printf("%5d CPUs", cpus)
	}
	fmt.Println()
	for _, s := range rows {
		fmt.Printf("%-32s", s.name)
		for _, cpus := range sizes {
			fmt.Printf("%10.2f", t[cell{s.name, cpus}])
		}
		fmt.Println()
	}
}
