package stats

import (
	"encoding/binary"

	"github.com/aclements/go-moremath/mathx"
	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"
)

// A RankTest is Mann and Whitney's, for samples that were not taken in pairs. It remembers what
// it has worked out, since a file has many rows of one shape. The zero value is ready.
type RankTest struct {
	ps    map[string]float64 // by the ranks
	tails map[[2]int]int     // by the samples' sizes
}

// P gives benchstat's p-value, sooner. Its exact test takes about 5 ms for 25 samples a side with ties, which
// is half a minute for a large file. So the exact cases are counted here; a test holds the two equal.
func (t *RankTest) P(a, b *benchmath.Sample) float64 {
	n1, n2 := len(a.Values), len(b.Values)
	ties, twoU := rank(a.Values, b.Values)
	limit := stats.MannWhitneyExactLimit
	if len(ties) < n1+n2 {
		limit = stats.MannWhitneyTiesExactLimit
	}
	// With one or two distinct values benchmath is quick, and has cases of its own.
	if max(n1, n2) > limit || len(ties) <= 2 || twoU == n1*n2 {
		return benchmath.AssumeNothing.Compare(a, b).P
	}
	twoU = min(twoU, 2*n1*n2-twoU)
	key := append(binary.AppendUvarint([]byte{byte(n1)}, uint64(twoU)), ties...)
	if t.ps == nil {
		t.ps = map[string]float64{}
	}
	p, ok := t.ps[string(key)]
	if !ok {
		p = 2 * waysAtMost(ties, n1, n2, twoU) / mathx.Choose(n1+n2, n1)
		t.ps[string(key)] = p
	}
	return p
}

// rank returns the size of each group of equal values, and twice Mann and
// Whitney's U for x. Both are sorted. A size is meaningful only up to 255.
func rank(x, y []float64) (ties []byte, twoU int) {
	for i, j := 0, 0; i < len(x) || j < len(y); {
		var least float64
		if j == len(y) || i < len(x) && x[i] < y[j] {
			least = x[i]
		} else {
			least = y[j]
		}
		fromI, fromJ := i, j
		for i < len(x) && x[i] == least {
			i++
		}
		for j < len(y) && y[j] == least {
			j++
		}
		ties, twoU = append(ties, byte(i-fromI+j-fromJ)), twoU+(i-fromI)*(j+fromJ)
	}
	return ties, twoU
}

// waysAtMost counts the ways to give n1 of the ranked values to the first sample
// for which twice U is at most the limit.
func waysAtMost(ties []byte, n1, n2, limit int) (total float64) {
	// ways[k*width+u] counts them for the values so far, with k in the first sample.
	width := limit + 1
	ways := make([]float64, (n1+1)*width)
	ways[0] = 1
	seen := 0
	for _, size := range ties {
		t := int(size)
		// Downwards, so that each row is extended before anything is added to it.
		for k := min(seen, n1); k >= max(0, seen-n2); k-- {
			below := seen - k
			// Each value still to come adds at least twice the second sample's count so far.
			from := ways[k*width:][:max(0, min(2*k*below, limit-2*(n1-k)*below)+1)]
			for r := max(1, below+t-n2); r <= min(t, n1-k); r++ {
				shift, choices := r*(2*below+t-r), mathx.Choose(t, r)
				to := ways[(k+r)*width:][min(shift, width):width]
				for u, n := range from[:min(len(from), len(to))] {
					to[u] += n * choices
				}
			}
		}
		seen += t
	}
	for _, n := range ways[n1*width:] {
		total += n
	}
	return total
}
