package host

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func identified(arch, cpuinfo, maker, product string) Machine {
	m := Machine{Model: Model{Arch: arch}}
	m.identifyLinux(fstest.MapFS{
		"proc/cpuinfo": {Data: []byte(cpuinfo)}, "sys/class/dmi/id/sys_vendor": {Data: []byte(maker)}, "sys/class/dmi/id/product_name": {Data: []byte(product)},
	})
	return m
}

func TestArmNames(t *testing.T) {
	for _, c := range []struct {
		maker, product, implementer string
		parts                       []string
		want                        string // name, cores, ID, virtual, emulated
	}{
		{"Amazon EC2", "c7g.large", "0x41", []string{"0xd40", "0xd40"}, "AWS Graviton3|Neoverse V1|0x41-0xd40|true|false"},
		{"Amazon EC2", "c8g.metal-48xl", "0x41", []string{"0xd4f"}, "AWS Graviton4|Neoverse V2|0x41-0xd4f|false|false"},
		{"", "", "0x41", []string{"0xd0c"}, "Arm Neoverse N1|Neoverse N1|0x41-0xd0c|false|false"},
		{"", "", "0x61", []string{"0x022", "0x023"}, "Apple M1 Icestorm + M1 Firestorm|M1 Icestorm + M1 Firestorm|0x61-0x022+0x61-0x023|false|false"},
		{"", "", "0x41", []string{"0xfff"}, "Arm core 0x41-0xfff|core 0x41-0xfff|0x41-0xfff|false|false"},
		{"", "", "0x41", []string{"0xd05", "0xd4e"}, "Arm Cortex-A55 + Cortex-X3|Cortex-A55 + Cortex-X3|0x41-0xd05+0x41-0xd4e|false|false"},
		{"", "", "0x61", []string{"0x000"}, "Apple silicon|silicon|0x61-0x000|true|false"},
		{"", "", "0x00", []string{"0x000"}, "core 0x00-0x000|core 0x00-0x000|0x00-0x000|true|false"},
		{"", "", "0x00", []string{"0x051"}, "QEMU max|QEMU max|0x00-0x051|false|true"},
	} {
		var cpuinfo string
		for _, part := range c.parts {
			cpuinfo += "processor\t: 0\nCPU implementer\t: " + c.implementer + "\nCPU part\t: " + part + "\n\n"
		}
		m := identified("arm64", cpuinfo, c.maker, c.product)
		if got := fmt.Sprintf("%s|%s|%s|%v|%v", m.CPU, m.Microarch, m.ID, m.Virtual, m.Emulated); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestOtherArchitecturesHaveIdentities(t *testing.T) {
	for _, c := range []struct{ arch, cpuinfo, want string }{
		{"s390x", "vendor_id : IBM/S390\nprocessor 0: version = FF,  identification = 0A1B2C,  machine = 8561\n", "{s390x IBM z15 8561}"},
		{"s390x", "processor 0: version = 00,  identification = 0A1B2C,  machine = 9999\n", "{s390x IBM Z 9999}"},
		{
			"ppc64le", "cpu : POWER9 (architected), altivec supported\nrevision : 2.0 (pvr 0080 0200)\nmachine : CHRP IBM,9080-HEX\n",
			"{ppc64le POWER9 (architected), altivec supported pvr-0080}",
		},
		{
			"riscv64", "isa : rv64imafdc\nuarch : sifive,u74-mc\nmvendorid : 0x489\nmarchid : 0x8000000000000007\nmimpid : 0x1\n",
			"{riscv64 sifive,u74-mc 0x489-0x8000000000000007-0x1}",
		},
		{"riscv64", "isa : rv64imafdcv\nmvendorid : 0x5b7\nmarchid : 0x0\nmimpid : 0x0\n", "{riscv64 T-Head RISC-V 0x5b7-0x0-0x0-rv64imafdcv}"},
		{"riscv64", "isa : rv64imafdc_zba\n", "{riscv64 RISC-V rv64imafdc}"},
		{"loong64", "Model Name : Loongson-3A5000\n", "{loong64 Loongson-3A5000 }"},
	} {
		if m := identified(c.arch, c.cpuinfo, "", ""); fmt.Sprint(m.Model) != c.want {
			t.Errorf("got %v, want %s", m.Model, c.want)
		}
	}
}

func TestIntrinsics(t *testing.T) {
	for _, c := range []struct {
		build  build
		hasLSE bool
		want   string
	}{
		{build{"linux", "go1.26.8", "v8.0", ""}, true, "lse"},
		{build{"linux", "go1.26.8", "v8.0", ""}, false, "ll/sc"},
		{build{"linux", "go1.26.8", "v8.0", "gctrace=1,cpu.atomics=off"}, true, "ll/sc"},
		{build{"linux", "go1.26.8", "v8.0", "cpu.all=off,cpu.atomics=on"}, true, "lse"},
		{build{"windows", "go1.26.8", "v8.0", ""}, true, "ll/sc"},
		{build{"windows", "go1.26.8", "v8.0,lse", ""}, true, "lse"},
		{build{"windows", "go1.26.8", "v8.1", "cpu.all=off"}, true, "lse"},
		{build{"windows", "go1.27.0", "v8.0", ""}, true, "lse"},
		{build{"netbsd", "go1.27.0", "", ""}, true, "ll/sc"},
	} {
		if got := c.build.intrinsics(c.hasLSE); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func FuzzCPUInfo(f *testing.F) {
	f.Add("CPU implementer : 0x41\nCPU part : 0xd4e\n")
	f.Add("isa : rv64i\nrevision : (pvr 0080 0200)\nprocessor 0: machine = 8561")
	f.Fuzz(func(t *testing.T, cpuinfo string) {
		if m := identified("arm64", cpuinfo, "", ""); m.CPU == "" {
			t.Errorf("%+v", m)
		}
	})
}
