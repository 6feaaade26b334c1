package tuning_test

import (
	"fmt"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/tas"
	"github.com/spinwright/spinwright/tuning"
)

func profileFor(m host.Model, settings string) []byte {
	return fmt.Appendf(nil, `{"version": 1, "entries": [{"arch": %q, "cpu": %q, "id": %q, "settings": {%s}}]}`, m.Arch, m.CPU, m.ID, settings)
}

func TestApply(t *testing.T) {
	defer knobs.Force(*knobs.Get())()
	here := host.Identify()
	before := tuning.Current()
	elsewhere := here
	elsewhere.ID += " next generation"
	if matched, err := tuning.Apply(profileFor(elsewhere, `"acquire": "cas"`)); matched || err != nil {
		t.Errorf("another CPU's entry: %v, %v", matched, err)
	}
	for _, bad := range [][]byte{nil, profileFor(here, `"acquire": "cas", "delay": "nap"`)} {
		if matched, err := tuning.Apply(bad); matched || err == nil || tuning.Current() != before {
			t.Errorf("%s: %v, %v, %s", bad, matched, err, tuning.Current())
		}
	}
	var l tas.Lock
	count := 0
	calls := testkit.Hammer(t, 3, 100, func(id int) {
		if id == 0 {
			if matched, err := tuning.Apply(profileFor(here, `"acquire": "cas", "delay": "none"`)); !matched || err != nil {
				t.Error(matched, err)
			}
		}
		l.Lock()
		count++
		l.Unlock()
	})
	if testkit.Has(t, tuning.Current(), "delay=none,acquire=cas"); count != calls {
		t.Errorf("%d of %d increments arrived", count, calls)
	}
}
