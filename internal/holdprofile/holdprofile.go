// Package holdprofile puts hold times in pprof's format, for package holds and for probe try.
package holdprofile

import (
	"fmt"
	"math"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/holdtime"
)

// Build takes the records, and the number of shared holds that they leave out.
func Build(records []holdtime.Named, lost int) *profile.Profile {
	held := &profile.ValueType{Type: "held", Unit: "nanoseconds"}
	b := builder{locations: map[holdtime.Frame]*profile.Location{}, functions: map[string]*profile.Function{}, Profile: &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "holds", Unit: "count"}, held},
		PeriodType: held, Period: holdtime.Period.Nanoseconds(), TimeNanos: clock.Now().UnixNano(),
		// This tells pprof that it need not look for the program.
		Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}},
	}}
	for _, r := range records {
		s := &profile.Sample{Value: []int64{int64(math.Round(r.Holds)), int64(math.Round(r.Nanoseconds))}, Label: map[string][]string{"mode": {r.Mode}}}
		for _, frame := range r.Stack {
			s.Location = append(s.Location, b.location(frame))
		}
		b.Sample = append(b.Sample, s)
	}
	if lost > 0 {
		b.Comments = []string{fmt.Sprintf("%d shared holds are left out: too many were open at once", lost)}
	}
	return b.Profile
}

// A builder gives each location and function one entry in the profile.
type builder struct {
	*profile.Profile
	locations map[holdtime.Frame]*profile.Location
	functions map[string]*profile.Function
}

func (b builder) location(frame holdtime.Frame) *profile.Location {
	if b.locations[frame] == nil {
		line := profile.Line{Function: b.function(frame), Line: int64(frame.Line)}
		b.locations[frame] = &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0], Line: []profile.Line{line}}
		b.Location = append(b.Location, b.locations[frame])
	}
	return b.locations[frame]
}

func (b builder) function(frame holdtime.Frame) *profile.Function {
	name := frame.Function
	if b.functions[name] == nil {
		b.functions[name] = &profile.Function{ID: uint64(len(b.Function) + 1), Name: name, Filename: frame.File}
		b.Function = append(b.Function, b.functions[name])
	}
	return b.functions[name]
}
