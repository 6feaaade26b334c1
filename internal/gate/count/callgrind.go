package count

import (
	"bufio"
	"debug/gosym"
	"io"
	"strconv"
	"strings"
)

// Callgrind writes its counts in parts, and we have it end one whenever a benchmark's timer starts or stops.
//
// It cannot be told to watch the timer's own methods. Its picture of the stack goes wrong when Go moves or
// switches one, and it then overlooks a call of a function that it takes to be running. So the parts end
// at a function that each of those methods calls on the system stack, which never moves. Which method
// that was shows in the addresses that ran. Callgrind's names of functions, and its costs of calls, are not used.
const endOfPart = "runtime.readmemstats_m"

// callgrind returns the command that a binary runs under.
func callgrind(output string) []string {
	return []string{
		"valgrind", "--command-line-only=yes", "--quiet", "--vgdb=no", "--tool=callgrind", "--callgrind-out-file=" + strings.ReplaceAll(output, "%", "%%"),
		"--combine-dumps=yes", "--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--collect-systime=yes", "--dump-before=" + endOfPart,
	}
}

// landmarks are the addresses at which some functions begin. One that a binary lacks is zero.
type landmarks struct {
	reset, start, stop uint64 // of the timer
	print              uint64 // a result, which comes straight after the last call of a benchmark
	parallel, idle     uint64
	sleep              uint64 // under valgrind, a short one may be over before the P is idle
	isRuntime          func(address uint64) bool
}

func findLandmarks(table *gosym.Table) landmarks {
	entry := func(name string) uint64 {
		if f := table.LookupFunc(name); f != nil {
			return f.Entry
		}
		return 0
	}
	return landmarks{
		reset: entry("testing.(*B).ResetTimer"), start: entry("testing.(*B).StartTimer"), stop: entry("testing.(*B).StopTimer"),
		print: entry("testing.BenchmarkResult.String"), parallel: entry("testing.(*B).RunParallel"), idle: entry("runtime.pidleput"), sleep: entry("time.Sleep"),
		isRuntime: func(address uint64) bool {
			f := table.PCToFunc(address) // time.now makes a system call only under valgrind
			return f != nil && (f.PackageName() == "runtime" || f.Name == "time.now")
		},
	}
}

// readTallies reads callgrind's output. It returns the last call of each benchmark that gave a result, in order.
func readTallies(in io.Reader, marks landmarks) (all []*tally, _ error) {
	total, timerOn := newTally(), false
	err := readParts(in, marks, func(part *tally) {
		ran := func(address uint64) bool { return part.Self[address] > 0 }
		if ran(marks.print) {
			all, total = append(all, total), newTally()
		}
		if ran(marks.reset) { // which ends the part, or else the timer was off in all of it
			total = newTally()
		} else if timerOn {
			total.add(part, 1)
			total.idles, total.parallel = total.idles+max(part.Self[marks.idle], part.Self[marks.sleep]), total.parallel || ran(marks.parallel)
		}
		switch {
		case timerOn && ran(marks.stop):
			timerOn = false
			total.stops++
		case ran(marks.start):
			timerOn = true
		}
	})
	return all, err
}

func readParts(in io.Reader, marks landmarks, each func(*tally)) error {
	part := newTally()
	var call *[3]uint64 // how many, and of which address; the next line says from where
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 1<<20) // generic functions have long names
	for lines.Scan() {
		switch line := lines.Text(); {
		case strings.HasPrefix(line, "totals:"):
			each(part)
			part = newTally()
		case strings.HasPrefix(line, "calls="):
			call = new(numbersIn(strings.TrimPrefix(line, "calls=")))
		case !strings.HasPrefix(line, "0x"):
		case call != nil:
			part.Calls[Edge{numbersIn(line)[0], call[1]}] += float64(call[0])
			call = nil
		default:
			numbers := numbersIn(line)
			address, instructions, systemCalls := numbers[0], float64(numbers[1]), float64(numbers[2])
			part.Self[address] += instructions
			part.instructions += instructions
			if systemCalls > 0 && !marks.isRuntime(address) {
				part.systemCalls += systemCalls
			}
		}
	}
	return lines.Err()
}

// numbersIn returns the first three of a line. Callgrind leaves out zeros at the end.
func numbersIn(line string) (numbers [3]uint64) {
	fields := strings.Fields(line)
	for i, field := range fields[:min(len(fields), len(numbers))] {
		numbers[i], _ = strconv.ParseUint(field, 0, 64)
	}
	return numbers
}
