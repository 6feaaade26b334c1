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

func FuzzThreshold(f *testing.F) {
	for _, text := range []string{"5%", "a=b=20%", "5", "NaN%", "(=1%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if o, err := NewOptions([]string{text}, nil, false); err == nil && (!(o.threshold("a=b") >= 0) || !strings.Contains(text, "%")) {
			t.Errorf("%q was accepted", text)
		}
	})
}
