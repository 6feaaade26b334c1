// Package host describes the machine, for probe's reports and for profiles.
// What the library may execute is package cpufeat's decision, not this one's.
package host

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"

	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// A Model identifies a kind of CPU. Profiles have one entry for each.
type Model struct {
	Arch string `json:"arch"`
	CPU  string `json:"cpu"`
	// ID tells generations apart where a hypervisor gives them all one name.
	ID string `json:"id"`
}

// A Machine is what probe knows about a computer. Zero means unknown.
type Machine struct {
	Model
	OS         string   `json:"os"`
	Vendor     string   `json:"vendor"`
	Microarch  string   `json:"microarchitecture"`
	Features   []string `json:"features"`
	Atomics    string   `json:"atomics"`              // as our assembly makes them
	Intrinsics string   `json:"intrinsics,omitempty"` // as the compiler's do, on arm64
	CacheLine  int      `json:"cache_line"`
	Cores      int      `json:"cores"`
	Threads    int      `json:"threads"`
	Sockets    int      `json:"sockets"`
	NUMANodes  int      `json:"numa_nodes"`
	CPUs       int      `json:"cpus"` // usable: affinity and quota count
	Virtual    bool     `json:"virtual"`
	Hypervisor string   `json:"hypervisor"`
	Emulated   bool     `json:"emulated"`
	Kernel     string   `json:"kernel"`
	Governor   string   `json:"governor"`

	Topology Topology `json:"-"` // the CPUs in the affinity mask
}

// Identify returns this machine's CPU model.
func Identify() Model {
	var m Machine
	m.identify(os.DirFS("/"))
	return m.Model
}

// Detect describes this machine.
func Detect() Machine {
	root := os.DirFS("/")
	m := Machine{
		OS: runtime.GOOS, Features: cpufeat.Present(), Atomics: atomicsForm(),
		CacheLine: cpuid.CPU.CacheLine, Cores: cpuid.CPU.PhysicalCores, Threads: cpuid.CPU.LogicalCores,
		CPUs: runtime.NumCPU(), Kernel: kernel(),
	}
	if runtime.GOARCH == "arm64" {
		m.Intrinsics = thisBuild().intrinsics(cpu.ARM64.HasATOMICS)
	}
	m.identify(root)
	if runtime.GOOS == "linux" {
		m.ReadLinux(root, affinity.Allowed())
	}
	return m
}

func atomicsForm() string {
	switch {
	case runtime.GOARCH != "arm64":
		return "native"
	case cpufeat.LSE:
		return "lse"
	}
	return "ll/sc"
}

func (m *Machine) identify(root fs.FS) {
	m.Arch, m.Emulated = runtime.GOARCH, emulated()
	c := &cpuid.CPU
	switch {
	case m.Arch == "amd64" || m.Arch == "386":
		m.CPU, m.Vendor = c.BrandName, c.VendorString
		m.ID = fmt.Sprintf("%s-%d-%d", c.VendorString, c.Family, c.Model)
		m.Microarch = x86Microarch(c.VendorString, c.Family, c.Model)
		m.Virtual, m.Hypervisor = c.VM(), strings.Trim(c.HypervisorVendorString, "\x00 ")
		m.Emulated = m.Emulated || strings.HasPrefix(m.Hypervisor, "TCG") || strings.Contains(m.CPU, "VirtualApple")
	case m.Emulated:
		m.CPU = "emulated " + m.Arch // /proc and /sys describe the host
	case runtime.GOOS == "linux":
		m.identifyLinux(root)
	default:
		m.CPU, m.Vendor = cmp.Or(brand(), c.BrandName), c.VendorString
		if strings.HasPrefix(m.CPU, "Apple") {
			m.Vendor, m.Microarch = "Apple", m.CPU
		}
		m.Virtual = strings.Contains(m.CPU, "Virtual")
	}
	m.Model = m.tidy()
}

// tidy returns m as profiles hold it.
func (m Model) tidy() Model {
	m.CPU = cmp.Or(strings.Join(strings.Fields(m.CPU), " "), "unknown "+m.Arch)
	return m
}

// read returns a small file's text, or "" if it cannot be read.
func read(root fs.FS, path string) string {
	data, _ := fs.ReadFile(root, path)
	return strings.Trim(string(data), " \t\r\n\x00")
}
