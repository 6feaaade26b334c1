package host

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// cpuinfo is what /proc/cpuinfo says.
type cpuinfo struct {
	values map[string]string // the last one for each key
	name   string
	parts  []armPart // each kind of Arm core, once
}

func readCPUInfo(root fs.FS) cpuinfo {
	info := cpuinfo{values: map[string]string{}}
	var p armPart
	for line := range strings.Lines(read(root, "proc/cpuinfo")) {
		key, value, _ := strings.Cut(line, ":")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		info.values[key] = value
		switch key {
		case "model name", "cpu", "uarch":
			info.name = value
		case "CPU implementer":
			p.implementer, _ = strconv.ParseUint(value, 0, 8)
		case "CPU part":
			p.part, _ = strconv.ParseUint(value, 0, 16)
			if !slices.Contains(info.parts, p) {
				info.parts = append(info.parts, p)
			}
		}
	}
	return info
}

// identifyLinux names a CPU that has no CPUID. It asks the kernel, because
// reading the ID registers kills the process in some sandboxes.
func (m *Machine) identifyLinux(root fs.FS) {
	maker, product := read(root, "sys/class/dmi/id/sys_vendor"), read(root, "sys/class/dmi/id/product_name")
	for _, hint := range []string{"QEMU", "KVM", "VMware", "Virtual", "Google Compute Engine", "Amazon EC2"} {
		if strings.Contains(maker+" "+product, hint) && !strings.Contains(product, "metal") {
			m.Virtual, m.Hypervisor = true, maker
		}
	}
	info := readCPUInfo(root)
	if len(info.parts) > 0 {
		m.identifyArm(info.parts, maker)
	} else {
		m.identifyOther(info)
	}
	m.Model = m.tidy()
}

func (p armPart) id() string { return fmt.Sprintf("%#02x-%#03x", p.implementer, p.part) }

func (m *Machine) identifyArm(parts []armPart, maker string) {
	var ids, names []string
	for _, p := range parts {
		ids, names = append(ids, p.id()), append(names, cmp.Or(armCores[p], "core "+p.id()))
	}
	m.Vendor, m.ID, m.Microarch = armVendors[parts[0].implementer], strings.Join(ids, "+"), strings.Join(names, " + ")
	m.CPU = m.Vendor + " " + m.Microarch
	if name, ok := gravitons[m.Microarch]; ok && maker == "Amazon EC2" {
		m.CPU = "AWS " + name
	}
	m.Emulated = parts[0] == qemuMax
	m.Virtual = m.Virtual || parts[0] == appleGuest || parts[0] == hiddenCore
}

// identifyOther knows s390x, POWER, RISC-V and LoongArch.
func (m *Machine) identifyOther(info cpuinfo) {
	m.CPU = cmp.Or(info.name, info.values["Model Name"])
	machineType := regexp.MustCompile(`machine = (\w+)`).FindStringSubmatch(info.values["processor 0"])
	// The first half of the processor version register is the real model, also
	// where the name is that of an older one that it imitates.
	version := regexp.MustCompile(`\(pvr (\w+)`).FindStringSubmatch(info.values["revision"])
	switch {
	case machineType != nil:
		m.Vendor, m.ID, m.Microarch = "IBM", machineType[1], mainframes[machineType[1]]
		m.CPU = "IBM " + cmp.Or(m.Microarch, "Z")
	case version != nil:
		m.ID = "pvr-" + version[1]
		if name := regexp.MustCompile(`(?i)^power\d+`).FindString(info.name); name != "" {
			m.Vendor, m.Microarch = "IBM", name
		}
	case info.values["isa"] != "":
		m.identifyRISCV(info.values)
	}
}

func (m *Machine) identifyRISCV(values map[string]string) {
	ids := []string{values["mvendorid"], values["marchid"], values["mimpid"]}
	if ids[1] == "" || ids[1] == "0x0" {
		// The core gives no number. Its one-letter extensions are the next best
		// thing; the longer ones grow with the kernel's version.
		base, _, _ := strings.Cut(values["isa"], "_")
		ids = append(ids, base)
	}
	m.ID = strings.Trim(strings.Join(ids, "-"), "-")
	m.Vendor, m.Microarch = riscvVendors[ids[0]], values["uarch"]
	m.CPU = cmp.Or(m.CPU, m.Vendor+" RISC-V")
}
