//go:build (amd64 || arm64) && !purego && (lockdebug || lockprofile)

package goid

import "testing"

func TestThePlaceIsFound(t *testing.T) {
	if place == notFound {
		t.Error("with this release of Go, lockdebug falls back to stack traces, and is slow")
	}
}
