//go:build !unix

package harness

// ReadUsage returns nothing here: Windows counts CPU time in ticks that are longer than a slice.
func ReadUsage() Usage { return Usage{} }
