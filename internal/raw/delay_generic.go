//go:build !(amd64 || arm64) || purego

package raw

// DefaultDelay is used until a setting or a profile says otherwise.
const DefaultDelay = Loop

// Supported reports whether this CPU and build can run d.
func (d Delay) Supported() bool { return d <= Loop }

// Spin runs one delay, or the default one if d is unsupported.
//
//go:noinline
func (d Delay) Spin() {
	if d == None {
		return
	}
	for range 8 {
		opaque()
	}
}
