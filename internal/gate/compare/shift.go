package compare

import (
	"math"
	"sort"

	"github.com/aclements/go-moremath/mathx"
	"github.com/aclements/go-moremath/stats"
)

// A rankTest is Mann and Whitney's, for samples that are not paired.
type rankTest struct {
	pValues
	tails map[[2]int]int // by the samples' sizes
}

// estimate gives benchstat's p-value, and the shifts that the same test would not reject. They
// are the differences between a new sample and an old one, less a tail at each end.
func (t rankTest) estimate(r *Row, before, after *benchSample) {
	r.P = new(t.get(before, after))
	r.low, r.high = math.Inf(-1), math.Inf(+1)
	n1, n2 := len(before.Values), len(after.Values)
	if k := t.tail(n1, n2); k > 0 {
		r.low = min(r.change, r.relative(kthDifference(before.Values, after.Values, k)))
		r.high = max(r.change, r.relative(kthDifference(before.Values, after.Values, n1*n2+1-k)))
	}
}

// tail returns how many values of U, from 0 up, are significant.
func (t rankTest) tail(n1, n2 int) int {
	k, known := t.tails[[2]int{n1, n2}]
	if known {
		return k
	}
	if max(n1, n2) <= stats.MannWhitneyTiesExactLimit {
		k = sort.Search(n1*n2/2, func(u int) bool { return stats.UDist{N1: n1, N2: n2}.CDF(float64(u)) > alpha/2 })
	} else {
		pairs := float64(n1) * float64(n2)
		u := stats.NormalDist{Mu: pairs / 2, Sigma: math.Sqrt(pairs * float64(n1+n2+1) / 12)}
		k = max(0, int(u.InvCDF(alpha/2)+0.5))
	}
	t.tails[[2]int{n1, n2}] = k
	return k
}

// kthDifference returns the kth smallest of all y[j]-x[i], without listing them. Both are sorted.
func kthDifference(x, y []float64, k int) float64 {
	low, high := y[0]-x[len(x)-1], y[len(y)-1]-x[0]
	for low < high {
		middle := low/2 + high/2
		if !(low <= middle && middle < high) {
			middle = low
		}
		// Count the differences up to the middle, and find the nearest on each side of it.
		count, below, above, j := 0, low, high, 0
		for _, from := range x {
			for j < len(y) && y[j]-from <= middle {
				j++
			}
			count += j
			if j > 0 {
				below = max(below, y[j-1]-from)
			}
			if j < len(y) {
				above = min(above, y[j]-from)
			}
		}
		if count >= k {
			high = below
		} else {
			low = above
		}
	}
	return low
}

// leastP is the smallest p-value that the rank test can give.
func leastP(n1, n2 int) float64 { return 2 * math.Exp(-mathx.Lchoose(n1+n2, n1)) }

// samplesNeeded returns the -count with which one test among so many can be significant.
func samplesNeeded(tests int) int {
	n := 2
	for leastP(n, n) > alpha/float64(max(1, tests)) {
		n++
	}
	return n
}
