package host_test

import (
	"fmt"
	"testing"

	"github.com/spinwright/spinwright/internal/tune/host"
	"github.com/spinwright/spinwright/internal/tune/host/hosttest"
)

func TestPlacement(t *testing.T) {
	for _, c := range []struct {
		machine                 host.Machine
		counts, compact, spread string
	}{
		{hosttest.TwoSockets.Machine(nil, nil), "2 2 8 16 16", "[0 8 1 9]", "[0 4 1 5]"},
		{hosttest.Chiplets.Machine(nil, nil), "1 1 16 32 32", "[0 16 1 17]", "[0 4 8 12]"},
		{hosttest.TwoSockets.Machine([]int{1, 2, 9, 14}, nil), "2 2 8 16 4", "[1 9 2 14]", "[1 14 2 9]"},
		{hosttest.Cores192.Machine(nil, nil), "2 2 192 192 192", "[0 1 2 3]", "[0 96 1 97]"},
	} {
		m := c.machine
		got := fmt.Sprintln(m.Sockets, m.NUMANodes, m.Cores, m.Threads, m.CPUs, m.Topology.Order(host.Compact).IDs()[:4], m.Topology.Order(host.Spread).IDs()[:4])
		if want := fmt.Sprintln(c.counts, c.compact, c.spread); got != want {
			t.Errorf("got %s want %s", got, want)
		}
	}
}

func TestKindsOfCore(t *testing.T) {
	capacities := func(values ...int) host.Machine {
		files := map[string]string{}
		for cpu, v := range values {
			files[fmt.Sprintf("sys/devices/system/cpu/cpu%d/cpu_capacity", cpu)] = fmt.Sprint(v)
		}
		return hosttest.Layout{Sockets: 1, Caches: 1, Cores: len(values), Threads: 1}.Machine(nil, files)
	}
	for want, m := range map[string]host.Machine{
		"[fast slow] [4 5 6 7]": hosttest.Hybrid(), "[fast medium slow] [0]": capacities(300, 800, 1024, 1000), "[] []": capacities(1024, 990),
	} {
		if got := fmt.Sprint(m.Topology.Kinds(), m.Topology.OfKind("slow").IDs()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// eachCPU gives every one of n CPUs a file.
func eachCPU(files map[string]string, n int, name string, text func(cpu int) string) map[string]string {
	for cpu := range n {
		files[fmt.Sprintf("sys/devices/system/cpu/cpu%d/%s", cpu, name)] = text(cpu)
	}
	return files
}

func TestSocketsWithoutPackageIDs(t *testing.T) {
	layout := hosttest.Layout{Sockets: 2, Caches: 1, Cores: 4, Threads: 1}
	for _, id := range []string{"-1", "0"} {
		for name, sets := range map[string][2]string{"core_siblings_list": {"0-3", "4-7"}, "core_siblings": {"00000000,0000000f", "00000000,000000f0"}} {
			files := eachCPU(map[string]string{}, 8, "topology/physical_package_id", func(int) string { return id })
			m := layout.Machine(nil, eachCPU(files, 8, "topology/"+name, func(cpu int) string { return sets[cpu/4] }))
			if m.Sockets != 2 || m.Topology[3].Socket != 0 || m.Topology[4].Socket != 1 {
				t.Errorf("ID %s and %s: %d sockets, %v", id, name, m.Sockets, m.Topology)
			}
		}
	}
}

func TestKernelWithNoListOfOnlineCPUs(t *testing.T) {
	files := hosttest.TwoSockets.Files(map[string]string{"sys/devices/system/cpu/cpu15/online": "0", "sys/devices/system/cpu/cpufreq/boost": "1"})
	delete(files, "sys/devices/system/cpu/online")
	var m host.Machine
	if m.ReadLinux(files, nil); m.Threads != 15 || m.Cores != 8 || m.Topology[10].ID != 10 {
		t.Errorf("%+v", m)
	}
}

func TestHybridWithNoListOfAtoms(t *testing.T) {
	files := eachCPU(map[string]string{}, 8, "cpu_capacity", func(int) string { return "1024" })
	eachCPU(files, 8, "cache/index0/size", func(cpu int) string { return [2]string{"48K", "32K"}[cpu/4] })
	m := hosttest.Layout{Sockets: 1, Caches: 1, Cores: 8, Threads: 1}.Machine(nil, files)
	if got := fmt.Sprint(m.Topology.Kinds(), m.Topology.OfKind("slow").IDs()); got != "[fast slow] [4 5 6 7]" {
		t.Error(got)
	}
}

func TestQuota(t *testing.T) {
	mounted := func(group, mount, dir, quota string) map[string]string {
		const others = "\n31 24 0:27 / /other rw - cgroup cgroup rw,cpuset\n32 24 0:26 /docker/1 /other rw - cgroup cgroup rw,cpu"
		files := map[string]string{"proc/self/cgroup": group, "proc/self/mountinfo": "30 24 0:26 " + mount + others}
		for dir, quota := range map[string]string{dir: quota, "other": "100000"} {
			files[dir+"/cpu.cfs_quota_us"], files[dir+"/cpu.cfs_period_us"] = quota, "100000"
		}
		return files
	}
	for want, files := range map[int]map[string]string{
		2:  {"proc/self/cgroup": "0::/pod/app", "sys/fs/cgroup/pod/cpu.max": "250000 100000", "sys/fs/cgroup/pod/app/cpu.max": "max 100000"},
		1:  {"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "50000 100000"},
		3:  {"proc/self/cgroup": "3:cpuset:/\n2:cpu,cpuacct:/docker/a", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "300000", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000"},
		4:  mounted("2:cpu,cpuacct:/a/b", "/ /sys/fs/cgroup/cpuacct,cpu rw shared:9 - cgroup cgroup rw,cpuacct,cpu", "sys/fs/cgroup/cpuacct,cpu/a", "400000"),
		5:  mounted("2:cpu:/docker/1f", "/docker/1f /cgroup/cpu ro - cgroup cgroup rw,cpu", "cgroup/cpu", "500000"),
		6:  mounted("2:cpu:/docker/1f/job", `/docker/1f /my\040groups ro - cgroup  rw,cpu`, "my groups/job", "600000"),
		7:  {"proc/self/cgroup": "0::/app", "proc/self/mountinfo": "30 24 0:26 / /run/unified rw - cgroup2 none rw", "run/unified/app/cpu.max": "700000 100000"},
		16: {"proc/self/cgroup": "1:cpu:/", "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"},
	} {
		if got := hosttest.TwoSockets.Machine(nil, files).CPUs; got != want {
			t.Errorf("%v: %d CPUs, want %d", files, got, want)
		}
	}
}

func FuzzReadLinux(f *testing.F) {
	f.Add("0-3,8", "0::/a", "150000 100000", "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 none rw")
	f.Fuzz(func(t *testing.T, list, cgroup, quota, mounts string) {
		m := hosttest.TwoSockets.Machine([]int{0, 1}, map[string]string{
			"sys/devices/system/cpu/cpu1/topology/thread_siblings_list": list, "sys/devices/cpu_atom/cpus": list,
			"proc/self/cgroup": cgroup, "sys/fs/cgroup/cpu.max": quota, "proc/self/mountinfo": mounts,
		})
		if m.CPUs < 1 || m.CPUs > 2 || len(m.Topology.Order(host.Spread)) != 2 {
			t.Errorf("%+v", m)
		}
	})
}
