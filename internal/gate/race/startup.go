package race

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
)

// A startUp is what the packages of one process spent on their init functions and variables.
type startUp struct {
	time      time.Duration
	bytes     int
	byPackage map[string]time.Duration
}

var initTrace = regexp.MustCompile(`(?m)^init (\S+) @[\d.]+ ms, ([\d.]+) ms clock, (\d+) bytes`)

func readStartUp(trace string) startUp {
	s := startUp{byPackage: map[string]time.Duration{}}
	for _, m := range initTrace.FindAllStringSubmatch(trace, -1) {
		took, _ := time.ParseDuration(m[2] + "ms")
		bytes, _ := strconv.Atoi(m[3])
		s.time, s.bytes, s.byPackage[m[1]] = s.time+took, s.bytes+bytes, took
	}
	return s
}

// StartUp reports work that the change moves to where no benchmark sees it, and every importer pays for it.
// Noise is ruled out by a margin, and by asking that each of some runs on the new side be slower than the old side's.
func (bin Binaries) StartUp(ctx context.Context, pair *gobuild.Pair) (remarks []notice.Notice) {
	const runs, margin, leastGrowth = 5, 1.1, time.Millisecond
	var seen [both][]startUp
	byTime := func(a, b startUp) int { return cmp.Compare(a.time, b.time) }
	for range runs {
		for side := range seen {
			var out child.Transcript
			if bin.Run(ctx, pair, gobuild.Launch{Side: side, Layout: gobuild.Plain, Env: []string{gobuild.Debug("inittrace=1")}}, &out) != nil {
				return nil // the benchmarks will say why
			}
			seen[side] = append(seen[side], readStartUp(out.String()))
		}
		// One stall of the old side must not hide a growth, so its slowest run is left out when there are several.
		before := slices.SortedFunc(slices.Values(seen[old]), byTime)
		if float64(slices.MinFunc(seen[now], byTime).time-leastGrowth) < margin*float64(before[max(0, len(before)-2)].time) {
			return nil
		}
	}
	before, after := slices.MinFunc(seen[old], byTime), slices.MinFunc(seen[now], byTime)
	most := slices.MaxFunc(slices.Sorted(maps.Keys(after.byPackage)), func(a, b string) int {
		return cmp.Compare(after.byPackage[a]-before.byPackage[a], after.byPackage[b]-before.byPackage[b])
	})
	return []notice.Notice{{Kind: notice.StartUp, Place: pair.Path, Name: most, Time: after.time - before.time, Count: after.bytes - before.bytes}}
}
