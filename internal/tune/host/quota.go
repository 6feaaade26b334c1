package host

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// quota returns the tightest CPU quota on this process's cgroup or any parent.
func quota(root fs.FS) float64 {
	tightest := math.Inf(1)
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		// Such as "4:cpu,cpuacct:/docker/1f", or for version 2 "0::/pod/app".
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 || fields[1] != "" && !hasCPU(fields[1]) {
			continue
		}
		for _, m := range cgroupMounts(root, fields[1]) {
			below, shown := strings.CutPrefix(fields[2]+"/", strings.TrimSuffix(m.group, "/")+"/")
			for group := path.Clean("/" + below); shown; group, shown = path.Dir(group), group != "/" {
				tightest = min(tightest, quotaIn(root, path.Join(".", m.dir, group)))
			}
		}
	}
	return tightest
}

func hasCPU(controllers string) bool { return slices.Contains(strings.Split(controllers, ","), "cpu") }

// A mount shows one cgroup, and those below it, in a folder.
type mount struct{ group, dir string }

// mountEscapes are all that the kernel writes in a path.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// cgroupMounts finds the hierarchy of version 1 that has the CPU's controller, or with no controllers that of version 2.
func cgroupMounts(root fs.FS, controllers string) (mounts []mount) {
	for line := range strings.Lines(read(root, "proc/self/mountinfo")) {
		// ID PARENT DEVICE ROOT FOLDER OPTIONS [TAGS...] - TYPE SOURCE OPTIONS
		before, after, _ := strings.Cut(line, " - ")
		where, what := strings.Fields(before), strings.Fields(after)
		if len(where) < 5 || len(what) < 2 {
			continue
		}
		if controllers == "" && what[0] == "cgroup2" || controllers != "" && what[0] == "cgroup" && hasCPU(what[len(what)-1]) {
			mounts = append(mounts, mount{mountEscapes.Replace(where[3]), mountEscapes.Replace(where[4])})
		}
	}
	// Some sandboxes list no mounts, or list them as the host has them.
	return append(mounts, mount{"/", path.Join("sys/fs/cgroup", controllers)})
}

// quotaIn returns one cgroup's own, in CPUs.
func quotaIn(root fs.FS, dir string) float64 {
	limit, period, v2 := strings.Cut(read(root, dir+"/cpu.max"), " ")
	if !v2 {
		limit, period = read(root, dir+"/cpu.cfs_quota_us"), read(root, dir+"/cpu.cfs_period_us")
	}
	l, _ := strconv.ParseFloat(limit, 64) // "max" and -1 mean none
	if p, _ := strconv.ParseFloat(period, 64); l > 0 && p > 0 && l/p > 0 {
		return l / p
	}
	return math.Inf(1)
}
