package buffer

import "github.com/spinwright/spinwright/internal/test/explore"

func spawn(f func()) { explore.Go(f) }
