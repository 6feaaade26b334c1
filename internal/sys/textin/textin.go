// Package textin reads text as people's tools save it, and keeps it harmless on the way out.
package textin

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 converts UTF-16, with or without a byte order mark, and drops a UTF-8 mark.
func UTF8(r io.Reader) io.Reader {
	br := bufio.NewReaderSize(r, 64<<10)
	head, _ := br.Peek(4) // an error comes back with the next read
	var order xunicode.Endianness
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, _ = br.Discard(3)
		return br
	case bytes.HasPrefix(head, []byte("\xff\xfe")), len(head) == 4 && head[0] != 0 && head[1] == 0 && head[3] == 0:
		order = xunicode.LittleEndian
	case bytes.HasPrefix(head, []byte("\xfe\xff")), len(head) == 4 && head[0] == 0 && head[1] != 0 && head[2] == 0:
		order = xunicode.BigEndian
	default:
		return br
	}
	return transform.NewReader(br, xunicode.UTF16(order, xunicode.UseBOM).NewDecoder())
}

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
