package results

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/spinwright/spinwright/internal/benchin"
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/textin"
)

const formatVersion = 1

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

// header lists the configuration lines. What differs from run to run is a
// comment instead, or benchstat would put two runs in separate tables.
func (r *Run) header() []field {
	m := &r.Machine
	return []field{
		text("goos", &m.OS), text("goarch", &m.Arch), text("cpu", &m.CPU), text("cpu-id", &m.ID),
		text("vendor", &m.Vendor), text("microarchitecture", &m.Microarch),
		{"features", func() string { return strings.Join(m.Features, " ") }, func(s string) error { m.Features = strings.Fields(s); return nil }},
		text("atomics", &m.Atomics), number("cache-line", &m.CacheLine), number("cores", &m.Cores),
		number("threads", &m.Threads), number("sockets", &m.Sockets), number("numa-nodes", &m.NUMANodes),
		number("cpus", &m.CPUs), flag("virtual", &m.Virtual), text("hypervisor", &m.Hypervisor),
		flag("emulated", &m.Emulated), text("kernel", &m.Kernel), text("governor", &m.Governor),
		text("probe-version", &r.Version), text("# command", &r.Command),
	}
}

var units = [...]string{"ns/op", "cpu-ns/op", "switches/op", "fairness", "p99-wait-ns", "max-wait-ns"}

func measures(s *harness.Sample) [len(units)]*float64 {
	return [...]*float64{&s.NsPerOp, &s.CPU, &s.Switches, &s.Fairness, &s.P99, &s.Max}
}

// Bytes returns r in Go's benchmark format.
func (r *Run) Bytes() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "probe-format: %d\n", formatVersion)
	for _, f := range r.header() {
		fmt.Fprintf(&b, "%s: %s\n", f.key, textin.Printable(cmp.Or(f.get(), "unknown")))
	}
	b.WriteString("Unit fairness better=higher\n")
	for _, q := range r.Questions {
		// Each question gets a table of its own from benchstat.
		fmt.Fprintf(&b, "\nquestion: %s\nreferences: %s\n", q.Name, cmp.Or(strings.Join(q.References, " "), "none"))
		if q.Setting != "" {
			fmt.Fprintf(&b, "# setting: %s\n", q.Setting)
		}
		for _, c := range q.Cells {
			for _, s := range c.Series {
				for _, sample := range s.Samples {
					fmt.Fprintf(&b, "Benchmark%s/variant=%s/%v\t%d", strings.ToUpper(q.Name[:1])+q.Name[1:], s.Variant, c.Cell, sample.Ops)
					for i, v := range measures(&sample) {
						if *v != 0 {
							fmt.Fprintf(&b, "\t%s %s", strconv.FormatFloat(*v, 'f', -1, 64), units[i])
						}
					}
					b.WriteByte('\n')
				}
			}
		}
	}
	return b.Bytes()
}

// Read parses what Bytes wrote. Several runs may follow one another in one input.
func Read(name string, in io.Reader) (runs []*Run, err error) {
	var run *Run
	var q *Question
	cells := map[harness.Cell]*Cell{}
	warnings, err := benchin.Read(name, in, benchin.Handler{
		Config: func(key, value string) error {
			switch {
			case key == "probe-format":
				if v, err := strconv.Atoi(value); err != nil || v != formatVersion {
					return fmt.Errorf("result format %q is newer than the %d that this probe reads, or damaged", value, formatVersion)
				}
				run, q = new(Run), nil
				runs = append(runs, run)
			case run == nil:
			case key == "question" && value != "":
				q = &Question{Name: value}
				run.Questions = append(run.Questions, q)
				clear(cells)
			case key == "references" && q != nil && value != "none":
				q.References = strings.Fields(value)
			case key == "# setting" && q != nil:
				q.Setting = value
			case q == nil && value != "unknown":
				fields := run.header()
				if i := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); i >= 0 && fields[i].set(value) != nil {
					return fmt.Errorf("bad value %q for %s", value, key)
				}
			}
			return nil
		},
		Result: func(_ string, res *benchfmt.Result) error {
			if q == nil {
				return errors.New(`these results are not probe's: no "probe-format" and "question" lines come before them (for go test's, use probe compare)`)
			}
			return q.add(cells, res)
		},
	})
	if err == nil && len(warnings.Unreadable) > 0 {
		err = errors.New(warnings.Unreadable[0]) // a lost sample would pair the wrong rounds
	}
	return runs, err
}

func (q *Question) add(cells map[harness.Cell]*Cell, res *benchfmt.Result) error {
	variant, key, err := parseName(res.Name)
	if err != nil {
		return err
	}
	sample := harness.Sample{Ops: uint64(res.Iters)}
	for _, v := range res.Values {
		if v.OrigUnit != "" {
			v.Value, v.Unit = v.OrigValue, v.OrigUnit
		}
		if i := slices.Index(units[:], v.Unit); i >= 0 {
			*measures(&sample)[i] = v.Value
		}
	}
	if sample.NsPerOp <= 0 {
		return errors.New("the result has no positive ns/op")
	}
	c := cells[key]
	if c == nil {
		c = &Cell{Cell: key}
		cells[key], q.Cells = c, append(q.Cells, c)
	}
	s := c.Find(variant)
	if s == nil {
		const maxVariants = 1000
		if len(c.Series) == maxVariants {
			return fmt.Errorf("a cell has more than the limit of %d variants", maxVariants)
		}
		s = &Series{Variant: variant}
		c.Series = append(c.Series, s)
	}
	s.Samples = append(s.Samples, sample)
	return nil
}

func parseName(name benchfmt.Name) (variant string, c harness.Cell, err error) {
	_, parts := name.Parts()
	for _, part := range parts {
		key, value, _ := strings.Cut(string(part[1:]), "=")
		switch {
		case part[0] == '-':
			c.CPUs, err = strconv.Atoi(key)
		case key == "variant":
			variant = value
		case key == "mode":
			c.Mode = value
		case key == "workers":
			c.Workers, err = strconv.Atoi(value)
		case key == "hold":
			c.Hold, err = time.ParseDuration(value)
		case key == "think":
			c.Think, err = time.ParseDuration(value)
		case key == "pin":
			c.Pin = value
		case key == "core":
			c.Core = value
		default:
			c.Extra = string(part[1:])
		}
		if err != nil {
			return "", c, fmt.Errorf("bad %q in a benchmark's name", part)
		}
	}
	if variant == "" || c.Workers < 1 || c.CPUs < 1 {
		return "", c, errors.New("a benchmark's name lacks its variant, workers or CPU count")
	}
	return variant, c, nil
}
