package stats

import (
	"math"
	"sort"

	"github.com/aclements/go-moremath/mathx"
	"github.com/aclements/go-moremath/stats"
)

// Shift returns the least and the most by which y may lie above x: the shifts that the test would not reject.
// They are the differences between a value of y and one of x, less a tail at each end. Both are sorted.
func (t *RankTest) Shift(x, y []float64) (lo, hi float64) {
	k := t.tail(len(x), len(y))
	if k == 0 {
		return math.Inf(-1), math.Inf(+1)
	}
	return kthDifference(x, y, k), kthDifference(x, y, len(x)*len(y)+1-k)
}

// tail returns how many values of U, from 0 up, are significant.
func (t *RankTest) tail(n1, n2 int) int {
	if t.tails == nil {
		t.tails = map[[2]int]int{}
	}
	k, known := t.tails[[2]int{n1, n2}]
	if known {
		return k
	}
	if max(n1, n2) <= stats.MannWhitneyTiesExactLimit {
		k = sort.Search(n1*n2/2, func(u int) bool { return stats.UDist{N1: n1, N2: n2}.CDF(float64(u)) > Risk/2 })
	} else {
		pairs := float64(n1) * float64(n2)
		u := stats.NormalDist{Mu: pairs / 2, Sigma: math.Sqrt(pairs * float64(n1+n2+1) / 12)}
		k = max(0, int(u.InvCDF(Risk/2)+0.5))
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

// CanReject reports whether any samples of these sizes could make one of so many rank tests significant.
func CanReject(n1, n2, tests int) bool {
	leastP := 2 * math.Exp(-mathx.Lchoose(n1+n2, n1))
	return leastP <= Risk/float64(max(1, tests))
}

// SamplesNeeded returns the fewest a side for which they could.
func SamplesNeeded(tests int) int {
	n := 2
	for !CanReject(n, n, tests) {
		n++
	}
	return n
}
