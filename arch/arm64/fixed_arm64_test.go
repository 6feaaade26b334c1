//go:build !purego

package arm64_test

import (
	"testing"

	"github.com/spinwright/spinwright/arch/arm64"
	"github.com/spinwright/spinwright/internal/test/archtest"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestWide(t *testing.T) {
	archtest.Wide(t, arm64.Load128LLSC, arm64.Store128LLSC, arm64.CompareAndSwap128LLSC, "LLSC")
	archtest.Wide(t, arm64.Load128LSE, arm64.Store128LSE, arm64.CompareAndSwap128LSE, "LSE")
	archtest.Wide(t, arm64.Load128LSE2, arm64.Store128LSE2, arm64.CompareAndSwap128LSE, "lse2", "LSE")
}

// The instructions are in every CPU; only their atomicity needs LSE2.
func TestPairOrder(t *testing.T) {
	x := new([2]uint64)
	arm64.Store128LSE2(x, 1, 2)
	if lo, hi := arm64.Load128LSE2(x); *x != [2]uint64{1, 2} || lo != 1 || hi != 2 {
		t.Errorf("stored %v, loaded %d, %d", *x, lo, hi)
	}
}

func TestWFEReturnsOnAFreeWord(t *testing.T) {
	testkit.Parallel(t, 1, func(int) { arm64.DelayWFE(new(uint32)) })
}
