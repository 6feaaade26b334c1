// Package textin reads text as people's tools save it, and keeps it harmless on the way out.
package textin

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 converts UTF-16 that has a byte order mark, and drops a UTF-8 mark.
func UTF8(r io.Reader) io.Reader { return transform.NewReader(r, xunicode.BOMOverride(transform.Nop)) }

// ErrZeroBytes is why some text could not be read.
var ErrZeroBytes = errors.New("it has zero bytes, as UTF-16 without a byte order mark does; save it as UTF-8")

// Printable spells out the characters that would steer a terminal or break a line.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}
