package host

import (
	"io/fs"
	"slices"
	"strconv"
)

const cpuDir = "sys/devices/system/cpu/"

// ReadLinux fills in what /sys and /proc under root say. allowed is the
// affinity mask, or nil for every CPU.
func (m *Machine) ReadLinux(root fs.FS, allowed []int) {
	all := readTopology(root)
	if len(all) > 0 {
		m.Threads = len(all)
		m.Cores = all.count(func(c CPU) int { return c.Core })
		m.Sockets = all.count(func(c CPU) int { return c.Socket })
		m.Topology = slices.DeleteFunc(all, func(c CPU) bool { return allowed != nil && !slices.Contains(allowed, c.ID) })
	}
	if len(m.Topology) == 0 {
		for _, id := range allowed {
			m.Topology = append(m.Topology, CPU{ID: id, Core: id})
		}
	}
	if len(m.Topology) > 0 {
		m.CPUs = len(m.Topology)
	}
	if q := quota(root); q < float64(m.CPUs) {
		m.CPUs = max(1, int(q)) // a fraction of a CPU cannot run a worker in parallel
	}
	m.NUMANodes = len(online(root, "node"))
	m.Governor = read(root, cpuDir+"cpu0/cpufreq/scaling_governor")
	if n, err := strconv.Atoi(read(root, cpuDir+"cpu0/cache/index0/coherency_line_size")); err == nil && !m.Emulated {
		m.CacheLine = n
	}
}
