package host

import (
	"io/fs"
	"math/big"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A cpuFolder is one CPU's folder in /sys.
type cpuFolder struct {
	root fs.FS
	id   int
}

func (f cpuFolder) read(name string) string {
	return read(f.root, cpuDir+"cpu"+strconv.Itoa(f.id)+"/"+name)
}

// number returns the number in a file, or -1. A size is in KiB.
func (f cpuFolder) number(name string) int {
	n, err := strconv.Atoi(strings.TrimSuffix(f.read(name), "K"))
	if err != nil {
		return -1
	}
	return n
}

// lowest returns the first CPU of a set, or -1. Each set has a list, or on an old kernel only a mask.
func (f cpuFolder) lowest(list, mask string) int {
	if ids := parseList(f.read(list)); len(ids) > 0 {
		return ids[0]
	}
	bits, ok := new(big.Int).SetString(strings.ReplaceAll(f.read(mask), ",", ""), 16)
	if !ok || bits.Sign() <= 0 {
		return -1
	}
	return int(bits.TrailingZeroBits())
}

func (f cpuFolder) core() int {
	if first := f.lowest("topology/thread_siblings_list", "topology/thread_siblings"); first >= 0 {
		return first
	}
	return f.id
}

// socket goes by the set of CPUs in the package. Its number is -1 on POWER, s390 and many
// Arm machines, and on some others it is the same in all packages.
func (f cpuFolder) socket() int {
	if first := f.lowest("topology/core_siblings_list", "topology/core_siblings"); first >= 0 {
		return first
	}
	return max(0, f.number("topology/physical_package_id"))
}

// cache returns the first CPU that shares its last level.
func (f cpuFolder) cache() int {
	const lastIndex, firstBeyondLevel1 = 5, 2
	for index := lastIndex; index >= firstBeyondLevel1; index-- {
		dir := "cache/index" + strconv.Itoa(index) + "/"
		if first := f.lowest(dir+"shared_cpu_list", dir+"shared_cpu_map"); first >= 0 {
			return first
		}
	}
	return f.core()
}

// online lists the CPUs, or the NUMA nodes, that are online. Some kernels have no list, and only a folder for each.
func online(root fs.FS, kind string) []int {
	dir := "sys/devices/system/" + kind + "/"
	if ids := parseList(read(root, dir+"online")); ids != nil {
		return ids
	}
	var ids []int
	entries, _ := fs.ReadDir(root, path.Clean(dir)) // nothing is known then
	for _, entry := range entries {
		id, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), kind))
		if err == nil && read(root, dir+entry.Name()+"/online") != "0" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func readTopology(root fs.FS) (t Topology) {
	var folders []cpuFolder
	sockets := map[int]int{} // numbered from 0, as they are met
	for _, id := range online(root, "cpu") {
		f := cpuFolder{root, id}
		socket := f.socket()
		if _, met := sockets[socket]; !met {
			sockets[socket] = len(sockets)
		}
		folders, t = append(folders, f), append(t, CPU{ID: id, Core: f.core(), Cache: f.cache(), Socket: sockets[socket]})
	}
	efficient := parseList(read(root, "sys/devices/cpu_atom/cpus"))
	// These tell kinds of core apart, the surest first. Top frequencies do not: they differ among like cores too.
	for _, strength := range []func(cpuFolder) int{
		func(f cpuFolder) int {
			if slices.Contains(efficient, f.id) {
				return 1
			}
			return 2
		},
		func(f cpuFolder) int { return f.number("cpu_capacity") },
		func(f cpuFolder) int { return f.number("cache/index0/size") }, // of its first data cache: 48K and 32K on Intel's hybrids
	} {
		var strengths []int
		for _, f := range folders {
			strengths = append(strengths, strength(f))
		}
		if t.sortIntoKinds(strengths) {
			break
		}
	}
	return t
}

// sortIntoKinds names each CPU's kind, and reports true, if all their strengths are known and those differ.
func (t Topology) sortIntoKinds(strengths []int) bool {
	alike := func(lower, higher int) bool { return lower*10 >= higher*9 } // cores of one kind differ by a few percent
	if len(strengths) == 0 {
		return false
	}
	top, bottom := slices.Max(strengths), slices.Min(strengths)
	if bottom <= 0 || alike(bottom, top) {
		return false
	}
	for i, strength := range strengths {
		switch {
		case alike(strength, top):
			t[i].Kind = "fast"
		case alike(bottom, strength):
			t[i].Kind = "slow"
		default:
			t[i].Kind = "medium"
		}
	}
	return true
}

// parseList reads the kernel's "0-3,8" syntax. It returns nil for anything else.
func parseList(text string) []int {
	const limit = 1 << 16
	var ids []int
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		lo, errLo := strconv.Atoi(from)
		hi, errHi := strconv.Atoi(to)
		if errLo != nil || errHi != nil || hi > limit || len(ids) > limit {
			return nil
		}
		for id := lo; id <= hi; id++ {
			ids = append(ids, id)
		}
	}
	return ids
}
