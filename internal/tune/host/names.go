package host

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

	{0x41, 0xc05}: "Cortex-A5", {0x41, 0xc07}: "Cortex-A7", {0x41, 0xc08}: "Cortex-A8", {0x41, 0xc09}: "Cortex-A9",
	{0x41, 0xc0f}: "Cortex-A15", {0x41, 0xc0e}: "Cortex-A17", {0x41, 0xd01}: "Cortex-A32", {0x41, 0xd02}: "Cortex-A34",
	{0x41, 0xd04}: "Cortex-A35", {0x41, 0xd06}: "Cortex-A65", {0x41, 0xd43}: "Cortex-A65AE", {0x41, 0xd09}: "Cortex-A73",
	{0x41, 0xd0a}: "Cortex-A75", {0x41, 0xd0e}: "Cortex-A76AE", {0x41, 0xd0d}: "Cortex-A77", {0x41, 0xd42}: "Cortex-A78AE",
	{0x41, 0xd4b}: "Cortex-A78C", {0x41, 0xd8f}: "Cortex-A320", {0x41, 0xd46}: "Cortex-A510", {0x41, 0xd80}: "Cortex-A520",
	{0x41, 0xd88}: "Cortex-A520AE", {0x41, 0xd47}: "Cortex-A710", {0x41, 0xd4d}: "Cortex-A715", {0x41, 0xd81}: "Cortex-A720",
	{0x41, 0xd89}: "Cortex-A720AE", {0x41, 0xd87}: "Cortex-A725",

	{0x41, 0xd4c}: "Cortex-X1C", {0x41, 0xd48}: "Cortex-X2", {0x41, 0xd4e}: "Cortex-X3", {0x41, 0xd82}: "Cortex-X4",
	{0x41, 0xd85}: "Cortex-X925",

	{0x41, 0xd8a}: "C1-Nano", {0x41, 0xd8b}: "C1-Pro", {0x41, 0xd90}: "C1-Premium", {0x41, 0xd8c}: "C1-Ultra",

	{0x41, 0xd4a}: "Neoverse E1", {0x41, 0xd83}: "Neoverse V3AE",

	{0x46, 0x003}: "MONAKA", {0x4e, 0x004}: "Carmel", {0x4e, 0x010}: "Olympus",

	appleGuest: "silicon", qemuMax: "QEMU max",
}

var (
	// Apple's hypervisor hides the part number, so all generations share these two.
	appleGuest, hiddenCore = armPart{0x61, 0}, armPart{0, 0}
	// Implementer 0 is reserved for software. Only the part, 'Q', says that it is an emulator.
	qemuMax = armPart{0, 'Q'}
)

var gravitons = map[string]string{
	"Cortex-A72": "Graviton", "Neoverse N1": "Graviton2", "Neoverse V1": "Graviton3", "Neoverse V2": "Graviton4", "Neoverse V3": "Graviton5",
}

// mainframes is indexed by the machine type.
var mainframes = map[string]string{
	"2817": "z196", "2818": "z114", "2827": "zEC12", "2828": "zBC12", "2964": "z13", "2965": "z13s",
	"3906": "z14", "3907": "z14", "8561": "z15", "8562": "z15", "3931": "z16", "3932": "z16", "9175": "z17", "9176": "z17",
}

// riscvVendors is indexed by mvendorid.
var riscvVendors = map[string]string{"0x489": "SiFive", "0x5b7": "T-Head"}
