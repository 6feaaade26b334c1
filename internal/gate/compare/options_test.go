package compare

import (
	"strings"
	"testing"
)

func TestDirections(t *testing.T) {
	for want, units := range map[int]string{
		+1: "B/s ops/s ops/sec ops/ms ops/µs req/min ops_per_sec requests-per-sec MB_per_sec msgs_per_ms opsPerSec rows.per.second ops/cpu-sec Ops/Sec ops/s/core items_per_10s ops_per_sec/op",
		-1: "sec/op B/op allocs/op hits/op sec/item ns_per_op bytes-per-op p99-sec latency_ms gc-pause-us total-bytes peak-RSS-B",
		0:  "score ratio ops_sec req-sec msgs-ms MB_sec throughput-sec rate_ms errors/s allocs_per_sec cpu-sec/sec B/cycle qps /",
	} {
		for unit := range strings.FieldsSeq(units) {
			if got := direction(nil, unit); got != want {
				t.Errorf("%s: %+d, want %+d", unit, got, want)
			}
		}
	}
}

func TestAThresholdCanNameAUnit(t *testing.T) {
	for _, c := range []struct {
		rule, name, unit string
		applies          bool
	}{
		{":allocs/op", "A-2", "allocs/op", true}, {":allocs/op", "A-2", Time, false}, {"allocs/op", "A-2", "allocs/op", true},
		{"^A$:B/op", "A-2", "B/op", true}, {"^A$:B/op", "AB-2", "B/op", false}, {":ns/op", "A", Time, true}, {"A:MB/s", "A", "B/s", true},
		{"size:10", "A/size:10-2", Time, true}, {"(?:x|A)", "A", Time, true}, {"(?i:a):B/op", "A", "B/op", true}, {"[[:upper:]]", "A", Time, true},
	} {
		o, err := Rules{Thresholds: []string{c.rule + "=1%", "20%"}}.Parse()
		row := &Row{Name: c.name, Unit: c.unit, OldSamples: 1}
		if fraction, _ := o.threshold(c.name, c.unit); err != nil || (fraction == 0.01) != c.applies || (o.Unused([]*Row{row}) == nil) != c.applies {
			t.Errorf("%+v: %v, %v", c, fraction, err)
		}
	}
}

func TestUnusedRules(t *testing.T) {
	o, _ := Rules{Thresholds: []string{"5%", ":allocs/op=1%", ":alocs/op=1%"}, Ignore: []string{"BenchmarkA", "Gone"}}.Parse()
	if unused := o.Unused([]*Row{{Name: "A-2", Unit: Time, Verdict: Untouched}}); len(unused) != 2 || unused[0].Detail != ":alocs/op=1%" || unused[1].Detail != "Gone" {
		t.Errorf("%+v", unused)
	}
}

func FuzzThreshold(f *testing.F) {
	for _, text := range []string{"5%", "a=b=20%", "5", "NaN%", "(=1%", "a:B/op=1%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		o, err := Rules{Thresholds: []string{text}}.Parse()
		if fraction, _ := o.threshold("a=b", Time); err == nil && (!(fraction >= 0) || !strings.Contains(text, "%")) {
			t.Errorf("%q was accepted", text)
		}
	})
}
