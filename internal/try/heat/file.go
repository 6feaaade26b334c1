package heat

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/try/locks"
)

// MaxSize is the limit on a profile, in bytes without compression. An hour of a large server's CPU takes a few million.
const MaxSize = 64 << 20

// ReadFile reads a CPU, block or mutex profile.
func ReadFile(name string) (*profile.Profile, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	p, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}

func read(in io.Reader) (_ *profile.Profile, err error) {
	// The parser would unpack it too, but with no limit.
	buffered := bufio.NewReader(in)
	in = buffered
	if start, _ := buffered.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		if in, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("its compression is damaged: %w", err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(in, MaxSize+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it is cut short")
	case err != nil:
		return nil, err
	case len(data) > MaxSize:
		return nil, fmt.Errorf("larger than the limit of %d MiB, without compression", MaxSize>>20)
	case len(data) == 0:
		return nil, errors.New("it is empty; a program writes its CPU profile only when it stops profiling")
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("not a profile in pprof's binary format, which /debug/pprof gives without ?debug= (%w)", err)
	}
	var types []string
	for _, t := range p.SampleType {
		types = append(types, t.Type+"/"+t.Unit)
	}
	switch kind := strings.Join(types, ", "); {
	case kind != "samples/count, cpu/nanoseconds" && kind != "contentions/count, delay/nanoseconds":
		return nil, fmt.Errorf("not a mutex, block or CPU profile: it has %s", kind)
	case len(p.Sample) > 0 && len(p.Function) == 0:
		return nil, errors.New(`it names no function; "go tool pprof -proto BINARY PROFILE" adds them`)
	}
	return p, nil
}

// AddForeign adds a profile of the module as it was built elsewhere, perhaps from another revision.
func (e *Evidence) AddForeign(p *profile.Profile) error {
	own, strangers := map[string]bool{}, map[string]bool{}
	stacks := stacksOf(p, func(f locks.Frame, startLine int) locks.Frame {
		placed, byName := e.program.Place(f, startLine)
		switch {
		case f.Function == "main.main": // which every program has
		case byName:
			own[f.Function] = true
		case isIn(f.Function, "main.") && !e.program.Owns(placed):
			strangers[f.Function] = true
		}
		return placed
	})
	// A package that is no command may be in any program. Of a command, a few functions may have gone since.
	hasOwn := slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return !isIn(f.Name, "main.") && e.program.HasPackage(f.Name) })
	if others := programsOf(p); !hasOwn && len(own) <= len(strangers) && len(others) > 0 && (len(strangers) > 0 || !slices.Equal(others, []string{"main"})) {
		return fmt.Errorf("it is of another program: this module has none of its functions, which are in %s", strings.Join(others, ", "))
	}
	e.add(sourceOf(p), stacks, time.Duration(p.DurationNanos))
	return nil
}

// programsOf names a few of a profile's packages that are not the standard library's.
func programsOf(p *profile.Profile) (packages []string) {
	const most = 3
	for _, f := range p.Function {
		pkg, _ := locks.SplitName(f.Name)
		first, _, _ := strings.Cut(pkg, "/")
		if (pkg == "main" || strings.Contains(first, ".")) && !slices.Contains(packages, pkg) && len(packages) < most {
			packages = append(packages, pkg)
		}
	}
	return packages
}
