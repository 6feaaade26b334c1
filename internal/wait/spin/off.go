//go:build nospin

package spin

// Off reports whether locks must sleep at once.
const Off = true
