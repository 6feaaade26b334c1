package host

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func TestArmNames(t *testing.T) {
	for _, c := range []struct {
		maker, product, implementer string
		parts                       []string
		want                        string
	}{
		{"Amazon EC2", "c7g.large", "0x41", []string{"0xd40", "0xd40"}, "AWS Graviton3|Neoverse V1|0x41-0xd40|true"},
		{"Amazon EC2", "c8g.metal-48xl", "0x41", []string{"0xd4f"}, "AWS Graviton4|Neoverse V2|0x41-0xd4f|false"},
		{"", "", "0x41", []string{"0xd0c"}, "Arm Neoverse N1|Neoverse N1|0x41-0xd0c|false"},
		{"", "", "0x61", []string{"0x022", "0x023"}, "Apple M1 Icestorm + M1 Firestorm|M1 Icestorm + M1 Firestorm|0x61-0x022+0x61-0x023|false"},
		{"", "", "0x41", []string{"0xfff"}, "Arm core 0x41-0xfff|core 0x41-0xfff|0x41-0xfff|false"},
	} {
		var cpuinfo string
		for _, part := range c.parts {
			cpuinfo += "processor\t: 0\nCPU implementer\t: " + c.implementer + "\nCPU part\t: " + part + "\n\n"
		}
		var m Machine
		m.identifyLinux(fstest.MapFS{
			"proc/cpuinfo": {Data: []byte(cpuinfo)}, "sys/class/dmi/id/sys_vendor": {Data: []byte(c.maker)}, "sys/class/dmi/id/product_name": {Data: []byte(c.product)},
		})
		if got := fmt.Sprintf("%s|%s|%s|%v", m.CPU, m.Microarch, m.ID, m.Virtual); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
