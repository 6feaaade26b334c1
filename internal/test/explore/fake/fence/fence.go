// Package fence is the library's process-wide fence under the explorer.
package fence

import "github.com/spinwright/spinwright/internal/test/explore"

// Process always works.
func Process() bool {
	explore.ProcessFence()
	return true
}

// StopTheWorld has the same effect.
func StopTheWorld() { explore.ProcessFence() }
