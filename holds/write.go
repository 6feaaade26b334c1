//go:build lockprofile

package holds

import (
	"fmt"
	"io"
	"math"
	"runtime"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/holdtime"
)

func write(w io.Writer) error {
	held := &profile.ValueType{Type: "held", Unit: "nanoseconds"}
	b := builder{locations: map[uintptr]*profile.Location{}, functions: map[string]*profile.Function{}, Profile: &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "holds", Unit: "count"}, held},
		PeriodType: held, Period: holdtime.Period.Nanoseconds(),
		TimeNanos: clock.Now().UnixNano(),
		// This tells pprof that it need not look for the program.
		Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}},
	}}
	for _, r := range holdtime.Records() {
		b.add(r)
	}
	if lost := holdtime.Lost(); lost > 0 {
		b.Comments = []string{fmt.Sprintf("%d shared holds are left out: too many were open at once", lost)}
	}
	return b.Write(w)
}

// A builder gives each location and function one entry in the profile.
type builder struct {
	*profile.Profile
	locations map[uintptr]*profile.Location
	functions map[string]*profile.Function
}

func (b builder) add(r holdtime.Record) {
	mode := "exclusive"
	if r.Shared {
		mode = "shared"
	}
	s := &profile.Sample{Value: []int64{int64(math.Round(r.Holds)), int64(math.Round(r.Nanoseconds))}, Label: map[string][]string{"mode": {mode}}}
	for _, pc := range r.Holder() {
		s.Location = append(s.Location, b.location(pc))
	}
	b.Sample = append(b.Sample, s)
}

// location has one line, since runtime.Callers gives each inlined call an address of its own.
func (b builder) location(pc uintptr) *profile.Location {
	if b.locations[pc] == nil {
		frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		line := profile.Line{Function: b.function(frame), Line: int64(frame.Line)}
		b.locations[pc] = &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0], Line: []profile.Line{line}}
		b.Location = append(b.Location, b.locations[pc])
	}
	return b.locations[pc]
}

func (b builder) function(frame runtime.Frame) *profile.Function {
	name := frame.Function
	if b.functions[name] == nil {
		b.functions[name] = &profile.Function{ID: uint64(len(b.Function) + 1), Name: name, Filename: frame.File}
		b.Function = append(b.Function, b.functions[name])
	}
	return b.functions[name]
}
