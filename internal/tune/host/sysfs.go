package host

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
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

// quota returns the tightest CPU quota on this process's cgroup or any parent.
func quota(root fs.FS) float64 {
	tightest := math.Inf(1)
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && !slices.Contains(strings.Split(fields[1], ","), "cpu") {
			continue
		}
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", fields[1], group) + "/"
			limit, period, v2 := strings.Cut(read(root, dir+"cpu.max"), " ")
			if !v2 {
				limit, period = read(root, dir+"cpu.cfs_quota_us"), read(root, dir+"cpu.cfs_period_us")
			}
			l, _ := strconv.ParseFloat(limit, 64) // "max" and -1 mean none
			if p, _ := strconv.ParseFloat(period, 64); l > 0 && p > 0 {
				tightest = min(tightest, l/p)
			}
			if group == "/" {
				break
			}
		}
	}
	return tightest
}
