//go:build !purego

package selfcheck

import "github.com/spinwright/spinwright/arch/amd64"

func assemblyFences() []namedFence {
	return []namedFence{{"MFENCE", amd64.MFence}, {"locked no-op", amd64.LockedNop}}
}
