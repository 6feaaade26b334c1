package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host"
)

var graviton = host.Model{Arch: "arm64", CPU: "AWS Graviton3", ID: "0x41-0xd40"}

func sample(t testing.TB) string {
	data, err := os.ReadFile("testdata/v1.json")
	testkit.Must(t, err)
	return string(data)
}

func TestMergeIntoVersion1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "profile.json")
	testkit.Must(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(sample(t), "\n", "\r\n")), 0o600))
	testkit.Must(t, Update(path, Entry{Model: graviton, Settings: map[string]string{"delay": "", "acquire": "cas"}}))
	writers := map[bool]int{false: 8, true: 1}[runtime.GOOS == "windows"]
	testkit.Parallel(t, writers, func(id int) {
		testkit.Must(t, Update(path, Entry{Model: host.Model{Arch: "amd64", CPU: fmt.Sprint("model ", id)}}))
	})
	p, err := Load(path)
	testkit.Must(t, err)
	if got := fmt.Sprint(p.Find(graviton).Settings); len(p.Entries) != 1+writers || got != "map[acquire:cas wal.locks:64 wal.reserve:table]" {
		t.Errorf("%d entries; %s", len(p.Entries), got)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("left behind: %v", files)
	}
}

func TestEntriesUnderVaguerNamesStillApply(t *testing.T) {
	const big, little = "0x41-0xd05+0x41-0xd4e", "0x41-0xd05+0x41-0xd4d"
	for _, c := range []struct {
		arch, storedCPU, storedID, cpu, id string
		applies                            bool
	}{
		{"arm64", "Arm Cortex-A55 + core 0x41-0xd4e", big, "Arm Cortex-A55 + Cortex-X3", big, true},
		{"arm64", "Arm Cortex-A55 + core 0x41-0xd4e", big, "Arm Cortex-A55 + Cortex-A715", little, false},
		{"arm64", "Apple core 0x61-0x000", "0x61-0x000", "Apple silicon", "0x61-0x000", true},
		{"arm64", "AWS Graviton3", "0x41-0xd40", "Arm Neoverse V1", "0x41-0xd40", false},
		{"s390x", "unknown s390x", "", "IBM z15", "8561", true},
		{"s390x", "unknown s390x", "", "emulated s390x", "", false},
		{"loong64", "unknown loong64", "", "Loongson-3A5000", "", true},
		{"ppc64le", "POWER9, altivec supported", "", "POWER9, altivec supported", "pvr-004e", true},
		{"riscv64", "sifive,u74-mc", "", "sifive,u74-mc", "0x489-0x7-0x1", true},
		{"riscv64", "unknown riscv64", "", "T-Head RISC-V", "0x5b7-0x0-0x0-rv64imafdcv", true},
		{"riscv64", "unknown riscv64", "", "sifive,u74-mc", "0x489-0x7-0x1", false},
		{"amd64", "AMD EPYC", "", "AMD EPYC", "AuthenticAMD-25-1", false},
	} {
		m := host.Model{Arch: c.arch, CPU: c.cpu, ID: c.id}
		p := &Profile{Entries: []Entry{{host.Model{Arch: c.arch, CPU: c.storedCPU, ID: c.storedID}, map[string]string{"delay": "none", "wal.locks": "64"}}}}
		if (p.Find(m) != nil) != c.applies {
			t.Errorf("%+v: found %v", c, p.Find(m))
		}
		p.Merge(Entry{m, map[string]string{"delay": "loop"}})
		if merged := p.Find(m).Settings; merged["delay"] != "loop" || (merged["wal.locks"] == "64") != c.applies || p.Entries[0].Settings["delay"] != "none" {
			t.Errorf("%+v: merged to %v", c, p.Entries)
		}
	}
}

func TestWhiteSpaceInANameDoesNotMatter(t *testing.T) {
	xeon := host.Model{Arch: "amd64", CPU: "Intel(R) Xeon(R) CPU X5550 @ 2.67GHz", ID: "6-26"}
	for _, name := range []string{"Intel(R) Xeon(R) CPU           X5550  @ 2.67GHz", " " + xeon.CPU + "\t", strings.ReplaceAll(xeon.CPU, " ", "\u00a0")} {
		p := &Profile{Entries: []Entry{{Model: host.Model{Arch: "amd64", CPU: name, ID: "6-26"}, Settings: map[string]string{"delay": "loop"}}}}
		p.Merge(Entry{Model: xeon, Settings: map[string]string{"acquire": "cas"}})
		if len(p.Entries) != 1 || fmt.Sprint(p.Find(xeon).Settings) != "map[acquire:cas delay:loop]" {
			t.Errorf("%q: %+v", name, p.Entries)
		}
		if other := (host.Model{Arch: "amd64", CPU: "Intel(R) Xeon(R) CPU X5560 @ 2.67GHz", ID: "6-26"}); p.Find(other) != nil {
			t.Errorf("%q matches %q", name, other.CPU)
		}
	}
}

func TestBadProfilesAreNeverOverwritten(t *testing.T) {
	good := sample(t)
	for want, text := range map[string]string{
		"newer": `{"version": 2, "other": []}`, "line 7": good[:110], "not a profile": `{"name": "app"}`, "not a profile:": `[1]`,
		"nap": strings.Replace(good, "sb", "nap", 1), "setings": strings.Replace(good, "settings", "setings", 1),
		"byte order mark": strings.Join(strings.Split(good, ""), "\x00"), "limit": good + strings.Repeat(" ", MaxSize),
	} {
		path := filepath.Join(t.TempDir(), "profile.json")
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
		testkit.ErrorHas(t, Update(path, Entry{Model: graviton}), want, path)
		if after, _ := os.ReadFile(path); string(after) != text {
			t.Errorf("%s: it was changed", want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := Parse(data); err == nil {
			if p.Merge(Entry{Model: graviton, Settings: map[string]string{"delay": "loop"}}); p.Find(graviton).Settings["delay"] != "loop" {
				t.Error("the merge was lost")
			}
		}
	})
}
