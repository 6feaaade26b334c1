package knobs

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestEnvironment(t *testing.T) {
	if os.Getenv("SPINWRIGHT") != "" {
		UseProfile(Values{raw.Pair{Acquire: raw.TAS, Delay: raw.Loop}, "table", 3})
		fmt.Println(String(), cpufeat.CX16 || cpufeat.AtomicAVX || cpufeat.LSE || cpufeat.LSE2)
		return
	}
	foreign := "isb"
	if raw.ISB.Supported() {
		foreign = "pause"
	}
	cmd := testkit.Self(t, []string{"SPINWRIGHT= acquire = cas,,delay=" + foreign + ",speed=11,cpu.cx16=off,cpu.lse=off,cpu.nap=off,wal.locks=0"}, "-test.run=^TestEnvironment$")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	testkit.Must(t, err)
	testkit.Has(t, string(out), "delay=loop,acquire=cas,wal.reserve=table,wal.locks=3,cpu.cx16=off,cpu.lse=off false")
	if testkit.Has(t, stderr.String(), foreign, "speed=11", "cpu.nap", "wal.locks=0"); strings.Count(stderr.String(), "\n") != 4 {
		t.Errorf("want one line for each bad setting:\n%s", &stderr)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("delay=isb,acquire=ttas,cpu.lse=off,wal.locks=9")
	f.Fuzz(func(t *testing.T, text string) {
		settings, problems := parse(text)
		if v := over(Defaults(), settings); !v.Delay.Supported() || v.WALLocks < 1 || strings.Contains(fmt.Sprint(problems), "\n") {
			t.Errorf("%+v, %q", v, problems)
		}
	})
}
