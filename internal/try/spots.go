package try

import (
	"cmp"
	"context"
	"fmt"
	"go/ast"
	"maps"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/heat"
	"github.com/spinwright/spinwright/internal/try/locks"
)

const (
	// A cure that has no patch is more work, so it must be worth more than a swap.
	otherHot = 0.05
	// Data moves with any lock or channel that guards it, so a plain access must stall for much longer to be a suspect.
	plainHot = 0.15

	mostOthers, mostPaddings = 8, 3
	// False sharing that is worth a word shows in this time.
	longestPadding = 12 * time.Second
)

// A spot is a hot one, with the load in which it is hottest.
type spot struct {
	heat.Spot
	in   *profiled
	part heat.Part
	sum  float64 // of its parts in all loads
	// other is what it is reported as. It is nil for a lock or a plain access, unless padding shows that to be false sharing.
	other *advice.Other
}

// noteSpots gives each lock its share of the waiting, and names the other hot spots.
func (s *session) noteSpots(ctx context.Context, r ranking) error {
	spots := hotSpots(r)
	for _, one := range spots {
		if one.InTests() {
			s.result.Yardstick = cmp.Or(s.result.Yardstick, one.Title())
		}
	}
	spots = slices.DeleteFunc(spots, (*spot).InTests)
	for _, one := range spots {
		one.other = s.explainSpot(one)
	}
	if s.result.Source == advice.Benchmarks && len(s.only) == 0 {
		if err := s.tryPadding(ctx, spots); err != nil {
			return err
		}
	}
	var total float64
	for _, one := range spots {
		if one.other != nil && len(s.result.Others) < mostOthers {
			if s.result.Others = append(s.result.Others, one.other); one.Lock == nil {
				total += one.sum
			}
		}
	}
	for _, p := range r {
		for at, part := range p.heat {
			if at.Lock != nil {
				s.listed[at.Lock].WaitShare += part.Sum()
				total += part.Sum()
			}
		}
	}
	const leastTotal = 0.1 // of one load's time, or a lock would have all of next to nothing
	for _, l := range s.result.Locks {
		l.WaitShare /= max(total, leastTotal)
	}
	for _, o := range s.result.Others {
		o.WaitShare /= max(total, leastTotal)
	}
	slices.SortStableFunc(s.result.Locks, func(a, b *advice.Lock) int { return cmp.Compare(b.WaitShare, a.WaitShare) })
	return nil
}

// hotSpots returns them, the hottest first.
func hotSpots(r ranking) (hot []*spot) {
	all := map[heat.Spot]*spot{}
	for _, p := range r {
		for at, part := range p.heat {
			all[at] = cmp.Or(all[at], &spot{Spot: at})
			if all[at].sum += part.Sum(); part.Sum() >= all[at].part.Sum() {
				all[at].in, all[at].part = p, part
			}
		}
	}
	least := map[heat.Kind]float64{heat.Lock: heat.Hot, heat.Plain: plainHot}
	for at, one := range all {
		written := all[heat.Spot{Kind: heat.Atomic, Variable: at.Variable}]
		switch {
		case one.part.Sum() < cmp.Or(least[at.Kind], otherHot):
		case at.Kind == heat.Plain && (written != nil && written.part.Sum() >= otherHot || one.in.hasQueue()):
		default:
			hot = append(hot, one)
		}
	}
	slices.SortFunc(hot, func(a, b *spot) int { return cmp.Or(cmp.Compare(b.sum, a.sum), cmp.Compare(a.Title(), b.Title())) })
	return hot
}

// hasQueue reports whether goroutines take turns at a lock or a channel.
func (p *profiled) hasQueue() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.heat)), func(part heat.Part) bool { return part.Waits >= heat.Hot })
}

// describe returns what is known of any spot.
func (s *session) describe(one *spot) *advice.Other {
	o := &advice.Other{Name: one.Title(), Position: one.Position, WaitShare: one.sum, Part: one.part.Sum(), Measured: !one.part.Inferred}
	if one.Lock != nil {
		o.Position = s.listed[one.Lock].Position
	} else if v := one.Variable; v != nil {
		o.Position = fmt.Sprintf("%s:%d:%d", s.relative(v.Position.Filename), v.Position.Line, v.Position.Column)
	}
	if s.result.Source == advice.Benchmarks {
		o.HotIn = one.in.benchmark.Name
	}
	return o
}

// explainSpot goes by the profiles and the source alone.
func (s *session) explainSpot(one *spot) *advice.Other {
	o, v := s.describe(one), one.Variable
	switch o.Cure.Place = one.Position; {
	case one.Kind == heat.Channel:
		o.Kind, o.Cure.Kind = advice.Channel, notice.UseBounded
	case one.Kind == heat.Dependency:
		o.Kind, o.Cure.Kind = advice.Dependency, notice.AvoidDependency
	case one.Kind == heat.Lock:
		return nil
	case v == nil:
		o.Kind, o.Cure.Kind = advice.Atomic, notice.AvoidForeignWrite
	case v.Crowded && (v.Struct == nil || s.result.Source != advice.Benchmarks): // so no race will tell
		o.Kind, o.Cure.Kind, o.Measured = advice.FalseSharing, notice.PadElements, false
	case one.Kind == heat.Atomic:
		o.Kind, o.Cure.Kind = advice.Atomic, v.Cure()
	default:
		return nil
	}
	return o
}

// tryPadding tells false sharing from true, which a profile cannot: only the first goes away when the fields are padded.
func (s *session) tryPadding(ctx context.Context, spots []*spot) error {
	var structs []*ast.StructType
	members, fields := map[*ast.StructType][]*spot{}, map[*ast.StructType][]*locks.Variable{}
	for _, one := range spots {
		v := one.Variable
		// A lock that stalls, and that nobody queues for, may only be beside another.
		if one.Lock != nil && one.part.Waits < heat.Hot && s.program.IsCrowded(one.Lock) {
			v = s.program.AsVariable(one.Lock)
		}
		if v != nil && v.Struct != nil && one.Kind != heat.Channel {
			if members[v.Struct] == nil {
				structs = append(structs, v.Struct)
			}
			members[v.Struct], fields[v.Struct] = append(members[v.Struct], one), append(fields[v.Struct], v)
		}
	}
	for _, st := range structs[:min(len(structs), mostPaddings)] {
		if err := s.pad(ctx, members[st], fields[st]); err != nil {
			return err
		}
	}
	return nil
}

// pad races some fields of one struct with padding, on the benchmark in which the first is hottest.
func (s *session) pad(ctx context.Context, spots []*spot, fields []*locks.Variable) (err error) {
	var v variant
	for _, field := range fields {
		v.Padded = append(v.Padded, field.Name)
	}
	if v.Module, err = s.plain.With(gobuild.Variant{Overlay: s.program.Padded(fields)}); err != nil {
		return err
	}
	defer v.Forget()
	in := spots[0].in
	f, err := s.race(ctx, v, hopeful(in.benchmark), race.FindEither, min(longestPadding, s.left()/(2*mostPaddings)))
	for _, one := range spots {
		if one.other != nil && (f.Verdict == advice.Broken || f.Verdict == compare.Unknown && f.Basis != advice.SmallGain) {
			one.other.Measured = false // its stalls may yet be false sharing
		}
	}
	if err != nil || f.Verdict != compare.Improved {
		return err
	}
	var stalled float64
	for _, one := range spots {
		stalled += in.heat[one.Spot].Stalls
	}
	// Padding is the cure if it wins back a good part of the stalls. Two words that all CPUs write can gain a little by it too.
	const goodPart = 0.4
	if gain := advice.GainOf(f.Row); 1-1/gain.Times >= goodPart*min(stalled, 1) {
		for _, one := range spots {
			if in.heat[one.Spot].Sum() >= heat.Hot {
				one.other = s.describe(one)
				one.other.Kind, one.other.Measured, one.other.Gain = advice.FalseSharing, true, gain
				one.other.Cure = notice.Notice{Kind: notice.PadFields, Names: v.Padded}
			}
		}
	}
	return nil
}
