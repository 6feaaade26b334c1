package host

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

func x86Microarch(vendor string, family, model int) string {
	switch {
	case vendor == "AuthenticAMD" && family == 0x17 && model < 0x30:
		return "Zen"
	case vendor == "AuthenticAMD" && family == 0x17:
		return "Zen 2"
	case vendor == "AuthenticAMD" && family == 0x19 && (model>>4 == 1 || model >= 0x60):
		return "Zen 4"
	case vendor == "AuthenticAMD" && family == 0x19:
		return "Zen 3"
	case vendor == "AuthenticAMD" && family == 0x1a && (model < 0x50 || model>>4 == 6 || model>>4 == 7):
		return "Zen 5"
	case vendor == "GenuineIntel" && family == 6:
		return intelModels[model]
	}
	return ""
}

var intelModels = map[int]string{
	0x1a: "Nehalem", 0x2c: "Westmere", 0x2a: "Sandy Bridge", 0x2d: "Sandy Bridge", 0x3a: "Ivy Bridge", 0x3e: "Ivy Bridge",
	0x3c: "Haswell", 0x3f: "Haswell", 0x3d: "Broadwell", 0x4f: "Broadwell", 0x4e: "Skylake", 0x5e: "Skylake",
	0x55: "Skylake or Cascade Lake", 0x8e: "Kaby Lake", 0x9e: "Coffee Lake", 0xa5: "Comet Lake",
	0x6a: "Ice Lake", 0x6c: "Ice Lake", 0x7e: "Ice Lake", 0x8c: "Tiger Lake", 0x97: "Alder Lake", 0x9a: "Alder Lake",
	0xb7: "Raptor Lake", 0xba: "Raptor Lake", 0xbf: "Raptor Lake", 0xaa: "Meteor Lake", 0xbd: "Lunar Lake", 0xc6: "Arrow Lake",
	0x8f: "Sapphire Rapids", 0xcf: "Emerald Rapids", 0xad: "Granite Rapids", 0xaf: "Sierra Forest",
}

// An armPart is the implementer and part number of MIDR_EL1.
type armPart struct{ implementer, part uint64 }

var armVendors = map[uint64]string{
	0x41: "Arm", 0x43: "Cavium", 0x46: "Fujitsu", 0x48: "HiSilicon", 0x4e: "NVIDIA",
	0x51: "Qualcomm", 0x61: "Apple", 0x6d: "Microsoft", 0xc0: "Ampere",
}

var armCores = map[armPart]string{
	{0x41, 0xd03}: "Cortex-A53", {0x41, 0xd05}: "Cortex-A55", {0x41, 0xd07}: "Cortex-A57", {0x41, 0xd08}: "Cortex-A72",
	{0x41, 0xd0b}: "Cortex-A76", {0x41, 0xd41}: "Cortex-A78", {0x41, 0xd44}: "Cortex-X1",
	{0x41, 0xd0c}: "Neoverse N1", {0x41, 0xd49}: "Neoverse N2", {0x41, 0xd8e}: "Neoverse N3",
	{0x41, 0xd40}: "Neoverse V1", {0x41, 0xd4f}: "Neoverse V2", {0x41, 0xd84}: "Neoverse V3",
	{0x43, 0x0af}: "ThunderX2", {0x46, 0x001}: "A64FX", {0x48, 0xd01}: "TaiShan v110", {0x51, 0x001}: "Oryon",
	{0x6d, 0xd49}: "Cobalt 100 (Neoverse N2)", {0xc0, 0xac3}: "AmpereOne", {0xc0, 0xac4}: "AmpereOne A",
	{0x61, 0x022}: "M1 Icestorm", {0x61, 0x023}: "M1 Firestorm", {0x61, 0x024}: "M1 Pro Icestorm", {0x61, 0x025}: "M1 Pro Firestorm",
	{0x61, 0x028}: "M1 Max Icestorm", {0x61, 0x029}: "M1 Max Firestorm", {0x61, 0x032}: "M2 Blizzard", {0x61, 0x033}: "M2 Avalanche",
	{0x61, 0x034}: "M2 Pro Blizzard", {0x61, 0x035}: "M2 Pro Avalanche", {0x61, 0x038}: "M2 Max Blizzard", {0x61, 0x039}: "M2 Max Avalanche",
}

var gravitons = map[string]string{
	"Cortex-A72": "Graviton", "Neoverse N1": "Graviton2", "Neoverse V1": "Graviton3", "Neoverse V2": "Graviton4", "Neoverse V3": "Graviton5",
}

// identifyLinux names a CPU that has no CPUID. It asks the kernel, because
// reading the ID registers kills the process in some sandboxes.
func (m *Machine) identifyLinux(root fs.FS) {
	var parts []armPart
	var p armPart
	for line := range strings.Lines(read(root, "proc/cpuinfo")) {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch strings.TrimSpace(key) {
		case "model name", "cpu", "uarch":
			m.CPU = value
		case "CPU implementer":
			p.implementer, _ = strconv.ParseUint(value, 0, 8)
		case "CPU part":
			if p.part, _ = strconv.ParseUint(value, 0, 16); !slices.Contains(parts, p) {
				parts = append(parts, p)
			}
		}
	}
	maker, product := read(root, "sys/class/dmi/id/sys_vendor"), read(root, "sys/class/dmi/id/product_name")
	for _, hint := range []string{"QEMU", "KVM", "VMware", "Virtual", "Google Compute Engine", "Amazon EC2"} {
		if strings.Contains(maker+" "+product, hint) && !strings.Contains(product, "metal") {
			m.Virtual, m.Hypervisor = true, maker
		}
	}
	if len(parts) == 0 {
		return
	}
	var ids, names []string
	for _, p := range parts {
		id := fmt.Sprintf("%#02x-%#03x", p.implementer, p.part)
		name, ok := armCores[p]
		if !ok {
			name = "core " + id
		}
		ids, names = append(ids, id), append(names, name)
	}
	m.Vendor, m.ID, m.Microarch = armVendors[parts[0].implementer], strings.Join(ids, "+"), strings.Join(names, " + ")
	m.CPU = m.Vendor + " " + m.Microarch
	m.Emulated = parts[0].implementer == 0 // reserved for software
	if name, ok := gravitons[m.Microarch]; ok && maker == "Amazon EC2" {
		m.CPU = "AWS " + name
	}
}
