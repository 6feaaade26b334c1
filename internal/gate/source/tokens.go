package source

import (
	"bytes"
	"go/scanner"
	"go/token"
	"iter"
	"regexp"
	"slices"
)

// directive matches the comments that the compiler reads.
var directive = regexp.MustCompile(`^(?://go:|//export |//line |/\*line |//extern )`)

// tokens leaves out all other comments.
func tokens(text []byte) iter.Seq2[token.Token, string] {
	return func(yield func(token.Token, string) bool) {
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, scanner.ScanComments)
		for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
			if kind == token.SEMICOLON {
				literal = "" // it may have been a line's end
			}
			if (kind != token.COMMENT || directive.MatchString(literal)) && !yield(kind, literal) {
				return
			}
		}
	}
}

// SameCode reports whether two Go files differ at most in spacing, and in comments that the compiler does not read. Neither may use cgo.
func SameCode(a, b []byte) bool {
	list := func(text []byte) (all []string) {
		for kind, literal := range tokens(text) {
			all = append(all, kind.String(), literal)
		}
		return all
	}
	return bytes.Equal(a, b) || slices.Equal(list(a), list(b))
}
