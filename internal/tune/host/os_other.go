//go:build !linux && !darwin && !freebsd && !windows

package host

import "runtime"

func emulated() bool { return runtime.GOARCH == "wasm" }
func kernel() string { return "" }
func brand() string  { return "" }
