//go:build !purego

package amd64_test

import (
	"testing"

	"github.com/spinwright/spinwright/arch/amd64"
	"github.com/spinwright/spinwright/internal/test/archtest"
)

func TestWide(t *testing.T) {
	archtest.Wide(t, amd64.Load128, amd64.Store128, amd64.CompareAndSwap128, "cx16")
	archtest.Wide(t, amd64.Load128AVX, amd64.Store128AVX, amd64.CompareAndSwap128, "avx", "cx16")
}
