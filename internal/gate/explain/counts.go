package explain

import (
	"cmp"
	"context"
	"debug/gosym"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/count"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
)

// readCounts charges each instruction of the repository's to its line. Those of other
// functions go to the lines that led to them, in proportion to their calls, as gprof has it.
func (e Explainer) readCounts(_ context.Context, j Job, both [gobuild.Sides]*costs) error {
	for side, c := range both {
		table, err := e.Pair(j.Benchmark.Package).Sides[side].LineTable()
		if err != nil {
			return err
		}
		profile := j.Counts[side]
		g := callGraph{table, e.owners(table, profile, c, side), map[*gosym.Func]map[uint64]float64{}, map[*gosym.Func]map[caller]float64{}}
		for edge, calls := range profile.Calls {
			if f := table.PCToFunc(edge.To); f != nil && f.Entry == edge.To && calls > 0 { // callgrind takes some returns for calls
				if g.calls[f] == nil {
					g.calls[f] = map[uint64]float64{}
				}
				g.calls[f][edge.From] += calls
			}
		}
		foreign := map[*gosym.Func]float64{}
		for address, n := range profile.Self {
			if o, isOwn := g.owners[address]; isOwn {
				c.add(o.function, "", o.place, n)
			} else if f := table.PCToFunc(address); f != nil {
				foreign[f] += n
			}
		}
		for _, f := range slices.SortedFunc(maps.Keys(foreign), func(a, b *gosym.Func) int { return cmp.Compare(a.Entry, b.Entry) }) {
			for by, share := range g.callersOf(f) {
				c.add(by.function, by.callee, by.place, share*foreign[f])
			}
		}
	}
	return nil
}

// An owner is the line of the repository's that an instruction belongs to.
type owner struct {
	function string
	place
}

func (e Explainer) owners(table *gosym.Table, profile count.Profile, c *costs, side int) map[uint64]owner {
	packages := map[string]string{} // by folder
	for _, f := range table.Funcs {
		if file, _, _ := table.PCToLine(f.Entry); !strings.HasSuffix(file, "_test.go") {
			packages[path.Dir(file)] = f.PackageName()
		}
	}
	owners := map[uint64]owner{}
	var last uint64
	for _, address := range slices.Sorted(maps.Keys(profile.Self)) {
		switch file, line, f := table.PCToLine(address); {
		case f == nil:
		case e.own(file, side) != "":
			// The table names the function that a line was inlined into. The source has the one that it was written in.
			o, pkg := owner{f.Name, e.place(c, file, line, side)}, f.PackageName()
			if !strings.HasSuffix(file, "_test.go") {
				pkg = cmp.Or(packages[path.Dir(file)], pkg)
			}
			if o.Function != "" {
				o.function = pkg + "." + o.Function
			}
			owners[address], last = o, address
		case last >= f.Entry: // a library's function that was inlined goes with the line before it
			owners[address] = owners[last]
		}
	}
	return owners
}

// A caller is a line of the repository's, and the function outside it that the line calls.
type caller struct {
	owner
	callee string
}

type callGraph struct {
	table   *gosym.Table
	owners  map[uint64]owner
	calls   map[*gosym.Func]map[uint64]float64 // of a function, by where from
	callers map[*gosym.Func]map[caller]float64 // that have been worked out
}

// callersOf shares a function outside the repository among the lines that led to it. If none did, it stands for itself.
func (g callGraph) callersOf(f *gosym.Func) map[caller]float64 {
	if shares, known := g.callers[f]; known {
		return shares
	}
	g.callers[f] = nil // which ends a cycle
	shares, total := map[caller]float64{}, 0.0
	for _, from := range slices.Sorted(maps.Keys(g.calls[f])) {
		calls := g.calls[f][from]
		if o, isOwn := g.owners[from]; isOwn {
			shares[caller{o, f.Name}] += calls
			total += calls
		} else if outer := g.table.PCToFunc(from); outer != nil {
			for by, share := range g.callersOf(outer) {
				shares[by] += share * calls
				total += share * calls
			}
		}
	}
	for by := range shares {
		shares[by] /= total
	}
	if total == 0 {
		shares[caller{owner: owner{function: f.Name}}] = 1
	}
	g.callers[f] = shares
	return shares
}
