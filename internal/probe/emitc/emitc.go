// Package emitc has the spin, pgspin and delay questions as one C program.
package emitc

import (
	_ "embed"
	"strconv"
	"strings"
)

// The file has a folder of its own because the go command allows C beside Go only with cgo.
//
//go:embed c/spin.c
var source string

// Source returns the program, which signs its results with probe's version.
func Source(version string) string {
	return strings.Replace(source, `#define VERSION "devel"`, "#define VERSION "+strconv.QuoteToASCII(version), 1)
}
