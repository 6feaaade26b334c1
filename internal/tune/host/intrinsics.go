package host

import (
	"go/version"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// A build is what decides which atomic instructions Go itself uses on arm64.
type build struct{ goos, release, goarm64, godebug string }

func thisBuild() build {
	b := build{goos: runtime.GOOS, release: runtime.Version(), godebug: os.Getenv("GODEBUG")}
	if info, ok := debug.ReadBuildInfo(); ok {
		if i := slices.IndexFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "GOARM64" }); i >= 0 {
			b.goarm64 = info.Settings[i].Value
		}
	}
	return b
}

// intrinsics says what sync/atomic uses, on a CPU with LSE or without.
func (b build) intrinsics(hasLSE bool) string {
	level, options, _ := strings.Cut(b.goarm64, ",")
	always := level != "" && level != "v8.0" || strings.Contains(options, "lse")
	// Elsewhere the runtime does not ask for the CPU's features.
	asks := slices.Contains([]string{"linux", "android", "darwin", "freebsd", "openbsd"}, b.goos)
	if b.goos == "windows" {
		asks = version.Lang(b.release) != "go1.26" // the oldest that builds this
	}
	allowed := true
	for setting := range strings.SplitSeq(b.godebug, ",") {
		if key, value, _ := strings.Cut(setting, "="); key == "cpu.atomics" || key == "cpu.all" {
			allowed = value != "off"
		}
	}
	if always || hasLSE && asks && allowed {
		return "lse"
	}
	return "ll/sc"
}
