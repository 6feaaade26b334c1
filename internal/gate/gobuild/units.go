package gobuild

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/paths"
)

// A Unit is all that goes into the compiling of one package, but for the user's flags and its imports.
type Unit struct {
	Path, Dir string
	Settings  string   // the versions of Go and of the language, and the defaults of GODEBUG
	Code      []string // Go files whose comments do not count, from Dir
	Data      []string // all other files
	// Foreign is set if it has C or assembly, which can include any file.
	Foreign bool
}

// Units returns those of each package's test binary, in an order that depends on their paths alone.
// A package that go cannot describe has none.
func Units(ctx context.Context, packages []*Package) (map[*Package][]Unit, error) {
	byModule := map[*Module][]string{}
	for _, p := range packages {
		byModule[p.module] = append(byModule[p.module], p.Path)
	}
	listings := map[*Module]map[string]listed{}
	for m, names := range byModule {
		all, err := m.list(ctx, []string{"-deps", "-test"}, names)
		if err != nil {
			return nil, err
		}
		listings[m] = map[string]listed{}
		for _, l := range all {
			listings[m][l.ImportPath] = l
		}
	}
	units := map[*Package][]Unit{}
	for _, p := range packages {
		main, found := listings[p.module][p.Path+".test"]
		if !found || main.Error != nil {
			continue
		}
		root := Unit{Path: main.ImportPath, Dir: p.Dir, Settings: p.module.version + " " + main.DefaultGODEBUG}
		// A profile for the optimiser names places by their lines, so with one even a comment counts.
		profiled := paths.Exists(filepath.Join(p.Dir, "default.pgo"))
		if profiled {
			root.Data = []string{"default.pgo"}
		}
		units[p] = []Unit{root}
		for _, path := range main.Deps {
			units[p] = append(units[p], listings[p.module][path].unit(profiled))
		}
	}
	return units, nil
}

func (l listed) unit(profiled bool) Unit {
	foreign := slices.Concat(l.CgoFiles, l.CFiles, l.CXXFiles, l.MFiles, l.HFiles, l.FFiles, l.SFiles, l.SwigFiles, l.SwigCXXFiles)
	u := Unit{Path: l.ImportPath, Dir: l.Dir, Code: l.GoFiles, Data: slices.Concat(foreign, l.SysoFiles, l.EmbedFiles), Foreign: len(foreign) > 0}
	if l.Module != nil {
		u.Settings = l.Module.GoVersion
	}
	if profiled {
		u.Code, u.Data = nil, append(u.Data, u.Code...)
	}
	return u
}

// HidesInputs reports whether the user's flags make a build read files that its units do not list.
func (f *Flags) HidesInputs() bool {
	linksOutside := slices.ContainsFunc(f.ldflags, func(flags string) bool { return strings.Contains(flags, "-extld") })
	return f.inputs["overlay"] != "" || f.inputs["pgo"] != "" || f.Value("toolexec") != "" || linksOutside
}
