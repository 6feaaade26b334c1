//go:build !nospin

package raw

// NoSpin reports whether locks must sleep at once.
const NoSpin = false
