package results

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/sys/textin"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A file is in Go's benchmark format:
//
//	probe-format: 2
//	goos: linux                      and the rest of the header
//
//	question: spin
//	references: none
//	# delay-ns: loop=10.1 pause=19.5
//	# left-out: mode=thread/workers=4/hold=0s/think=0s-96
//	# round: 0
//	BenchmarkSpin/variant=ttas+loop/mode=thread/workers=2/hold=0s/think=0s-96  81920  24.4 ns/op …
//	BenchmarkSpin/variant=ttas+pause/…
//	# round: 1
//	…
//	# no-sample: mode=thread/workers=384/hold=0s/think=0s-96
//
// What differs from run to run is a comment, or benchstat would put two runs in
// separate tables.
const formatVersion = 2

// A field is one line of the file's header.
type field struct {
	key string
	get func() string
	set func(string) error
}

func text(key string, p *string) field {
	return field{key, func() string { return *p }, func(s string) error { *p = s; return nil }}
}

func number(key string, p *int) field {
	return field{key, func() string { return strconv.Itoa(*p) }, func(s string) (err error) { *p, err = strconv.Atoi(s); return err }}
}

func flag(key string, p *bool) field {
	return field{key, func() string { return strconv.FormatBool(*p) }, func(s string) (err error) { *p, err = strconv.ParseBool(s); return err }}
}

func machineFields(m *host.Machine) []field {
	return []field{
		text("goos", &m.OS), text("goarch", &m.Arch), text("cpu", &m.CPU), text("cpu-id", &m.ID),
		text("vendor", &m.Vendor), text("microarchitecture", &m.Microarch),
		{"features", func() string { return strings.Join(m.Features, " ") }, func(s string) error { m.Features = strings.Fields(s); return nil }},
		text("atomics", &m.Atomics), number("cache-line", &m.CacheLine), number("cores", &m.Cores),
		number("threads", &m.Threads), number("sockets", &m.Sockets), number("numa-nodes", &m.NUMANodes),
		number("cpus", &m.CPUs), flag("virtual", &m.Virtual), text("hypervisor", &m.Hypervisor),
		flag("emulated", &m.Emulated), text("kernel", &m.Kernel), text("governor", &m.Governor),
	}
}

// header lists the lines that every file has.
func (r *Run) header() []field {
	return append(machineFields(&r.Machine), text("probe-version", &r.Version), text("# command", &r.Command))
}

// optionalHeader lists the lines that are written only if they have a value.
func (r *Run) optionalHeader() []field {
	return []field{text("harness", &r.Harness), text("intrinsics", &r.Machine.Intrinsics)}
}

var units = [...]string{"ns/op", "cpu-ns/op", "switches/op", "fairness", "p99-wait-ns", "p999-wait-ns", "max-wait-ns", "polls/op", "sleeps/op", "busy-cpus", "line-ns"}

func measures(s *Sample) [len(units)]*float64 {
	return [...]*float64{&s.NsPerOp, &s.CPU, &s.Switches, &s.Fairness, &s.P99, &s.P999, &s.Max, &s.Polls, &s.Sleeps, &s.Busy, &s.LineNs}
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// Bytes returns r as a file.
func (r *Run) Bytes() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "probe-format: %d\n", formatVersion)
	optional := slices.DeleteFunc(r.optionalHeader(), func(f field) bool { return f.get() == "" })
	for _, f := range append(r.header(), optional...) {
		fmt.Fprintf(&b, "%s: %s\n", f.key, textin.Printable(cmp.Or(f.get(), "unknown")))
	}
	b.WriteString("Unit fairness better=higher\n")
	for _, q := range r.Questions {
		q.writeHeader(&b)
		for _, c := range q.Cells {
			q.writeCell(&b, c)
		}
	}
	return b.Bytes()
}

func (q *Question) writeHeader(b *bytes.Buffer) {
	// Each question gets a table of its own from benchstat.
	fmt.Fprintf(b, "\nquestion: %s\nreferences: %s\n", q.Name, cmp.Or(strings.Join(q.References, " "), "none"))
	if q.Setting != "" {
		fmt.Fprintf(b, "# setting: %s\n", q.Setting)
	}
	if len(q.DelayNs) > 0 {
		b.WriteString("# delay-ns:")
		for _, name := range slices.Sorted(maps.Keys(q.DelayNs)) {
			fmt.Fprintf(b, " %s=%s", name, decimal(q.DelayNs[name]))
		}
		b.WriteByte('\n')
	}
	for _, c := range q.LeftOut {
		fmt.Fprintf(b, "# left-out: %v\n", c)
	}
}

func (q *Question) writeCell(b *bytes.Buffer, c *Cell) {
	type line struct {
		variant string
		*Sample
	}
	var lines []line
	for _, s := range c.Series {
		for i := range s.Samples {
			lines = append(lines, line{s.Variant, &s.Samples[i]})
		}
	}
	if c.Searched {
		fmt.Fprintf(b, "# searched: %v\n", c.Cell)
	}
	if len(lines) == 0 {
		fmt.Fprintf(b, "# no-sample: %v\n", c.Cell)
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.Round - b.Round })
	for i, l := range lines {
		if i == 0 || l.Round != lines[i-1].Round {
			fmt.Fprintf(b, "# round: %d\n", l.Round)
		}
		fmt.Fprintf(b, "Benchmark%s/variant=%s/%v\t%d", strings.ToUpper(q.Name[:1])+q.Name[1:], l.variant, c.Cell, l.Ops)
		for i, v := range measures(l.Sample) {
			if *v != 0 {
				fmt.Fprintf(b, "\t%s %s", decimal(*v), units[i])
			}
		}
		b.WriteByte('\n')
	}
}
