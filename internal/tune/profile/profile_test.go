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

func TestFormerIdentityStillApplies(t *testing.T) {
	former := host.Model{Arch: "s390x", CPU: "unknown s390x"}
	z15, z16 := host.Model{Arch: "s390x", CPU: "IBM z15", ID: "8561"}, host.Model{Arch: "s390x", CPU: "IBM z16", ID: "3931"}
	p := &Profile{Entries: []Entry{{Model: former, Settings: map[string]string{"delay": "none", "wal.locks": "64"}}}}
	p.Merge(Entry{Model: z16, Former: former, Settings: map[string]string{"delay": "loop"}})
	if got := fmt.Sprint(p.Find(z15, former).Settings, p.Find(z16, former).Settings); got != "map[delay:none wal.locks:64] map[delay:loop wal.locks:64]" {
		t.Error(got)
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
		"limit": good + strings.Repeat(" ", MaxSize),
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
