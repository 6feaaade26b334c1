package harness

import (
	"math/bits"
	"time"
)

// A histogram counts waits, in four buckets for each power of two up to 2⁴⁰ ns.
type histogram [4 * 41]uint32

// add counts one timed wait for all the operations that it stands for.
func (h *histogram) add(d time.Duration, ops int) {
	v := uint64(min(d, 1<<40)) << 2
	octave := bits.Len64(v) - 3
	h[4*octave+int(v>>octave&3)] += uint32(ops)
}

func lowerBound(bucket int) float64 { return float64(uint64(4+bucket%4)<<(bucket/4)) / 4 }

// quantile interpolates within a bucket.
func (h *histogram) quantile(q float64) float64 {
	var rank float64
	for _, n := range h {
		rank += q * float64(n)
	}
	for i, n := range h {
		if n > 0 && rank <= float64(n) {
			return lowerBound(i) + (lowerBound(i+1)-lowerBound(i))*rank/float64(n)
		}
		rank -= float64(n)
	}
	return 0
}
