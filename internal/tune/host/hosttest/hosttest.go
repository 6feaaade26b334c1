// Package hosttest describes machines that we do not have, as the files that Linux
// would show on them. They are built from each layout's numbers, not captured.
package hosttest

import (
	"fmt"
	"testing/fstest"

	"github.com/spinwright/spinwright/internal/tune/host"
)

// A Layout is a machine's shape. Linux numbers every core's first thread, and then every second one.
type Layout struct{ Sockets, Caches, Cores, Threads int } // each within the one before

// Some layouts.
var (
	TwoSockets = Layout{2, 1, 4, 2}
	Chiplets   = Layout{1, 4, 4, 2}
	Cores192   = Layout{2, 1, 96, 1}
)

// Files returns /sys for a layout, and any more files.
func (l Layout) Files(more map[string]string) fstest.MapFS {
	cores := l.Sockets * l.Caches * l.Cores
	files := fstest.MapFS{}
	add := func(path, text string) { files[path] = &fstest.MapFile{Data: []byte(text + "\n")} }
	add("sys/devices/system/cpu/online", fmt.Sprint("0-", cores*l.Threads-1))
	add("sys/devices/system/node/online", fmt.Sprint("0-", l.Sockets-1))
	for cpu := range cores * l.Threads {
		dir, core := fmt.Sprint("sys/devices/system/cpu/cpu", cpu), cpu%cores
		siblings, first := fmt.Sprint(core), core/l.Cores*l.Cores
		if l.Threads > 1 {
			siblings += fmt.Sprint(",", core+cores)
		}
		add(dir+"/topology/thread_siblings_list", siblings)
		add(dir+"/topology/physical_package_id", fmt.Sprint(core/(l.Caches*l.Cores)))
		add(dir+"/cache/index3/shared_cpu_list", fmt.Sprint(first, "-", first+l.Cores-1))
	}
	for path, text := range more {
		add(path, text)
	}
	return files
}

// Machine returns the description of a layout, for a process that may use the allowed CPUs.
func (l Layout) Machine(allowed []int, more map[string]string) host.Machine {
	m := host.Machine{OS: "linux"}
	m.ReadLinux(l.Files(more), allowed)
	return m
}

// Hybrid has four fast cores and four slow ones.
func Hybrid() host.Machine {
	return Layout{1, 1, 8, 1}.Machine(nil, map[string]string{"sys/devices/cpu_atom/cpus": "4-7"})
}
