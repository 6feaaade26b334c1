//go:build !u64sim

package buffer

import "github.com/spinwright/spinwright/internal/raw"

const native64 = raw.Native64
