package spinwright

import (
	"embed"
	"io/fs"
)

// The packages that tas and lwlock link, for probe to carry. Only a package at the root can embed them.
//
//go:embed tas/*.go lwlock/*.go atomics/*.go delay/*.go u64sim/*.go arch/*/*.go arch/*/*.s arch/*/*.h
//go:embed internal/raw internal/textbook/*.go internal/tune/knobs/*.go internal/wait/*/*.go
//go:embed internal/sys/clock internal/sys/cpufeat internal/sys/goid
//go:embed internal/sys/nocopy internal/sys/pointers internal/sys/race internal/sys/route
var library embed.FS

// Source returns the source of the locks. The probe command lends it to the module in which it tries them.
func Source() fs.FS { return library }
