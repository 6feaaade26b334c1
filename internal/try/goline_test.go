package try

import (
	"bytes"
	"go/format"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestKeepLanguage(t *testing.T) {
	for before, want := range map[string]string{
		"// Package p is.\npackage p\n": "//go:build go1.21\n\n// Package p is.\npackage p\n",
		"\ufeffpackage p\n":             "\ufeff//go:build go1.21\n\npackage p\n",
		"// Licence.\n\n//go:build a || b\n// +build a b\n\npackage p\n": "// Licence.\n\n//go:build go1.21 && (a || b)\n\npackage p\n",
		"// +build a b\n// +build !c\n\npackage p\n":                     "//go:build go1.21 && (a || b) && !c\n\npackage p\n",
		"//go:build go1.18\n\npackage p\n":                               "//go:build go1.18\n\npackage p\n",
		"//go:build go1.23 && a\n\npackage p\n":                          "//go:build go1.23 && a\n\npackage p\n",
	} {
		if got, err := keepLanguage([]byte(before), oldestLanguage); err != nil || string(got) != want {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

func FuzzKeepLanguage(f *testing.F) {
	f.Add([]byte("// Licence.\n\n//go:build a || b\n// +build a b\n\npackage p\n"))
	f.Fuzz(func(t *testing.T, source []byte) {
		if _, err := parseHeader(source); err != nil || bytes.ContainsRune(source, '\r') {
			return
		}
		once, err := keepLanguage(source, oldestLanguage)
		testkit.Must(t, err)
		if _, err := format.Source(source); err == nil {
			_, err = format.Source(once)
			testkit.Must(t, err)
		}
	})
}

func TestKeepDefaults(t *testing.T) {
	for before, added := range map[string]string{
		"module m\n":                                  "\ngodebug default=go1.20\n",
		"module m\ngo 1.12\n":                         "\ngodebug default=go1.20\n",
		"go 1.23.4\nuse .\n":                          "\ngodebug default=go1.23\n",
		"module m\ngo 1.24\ngodebug panicnil=1\n":     "\ngodebug default=go1.24\n",
		"module m\ngo 1.24\ngodebug default=go1.21\n": "",
		"go 1.24\ngodebug (\n\tdefault=go1.21\n)\n":   "",
		"go 1.26\nuse .\n":                            "",
	} {
		if got, err := keepDefaults([]byte(before)); err != nil || string(got) != before+added {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}
