package render

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Percent formats a fraction.
func Percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// Number keeps three significant digits, or two decimals, without an exponent.
func Number(v float64) string {
	switch {
	case v >= 99.95:
		return fmt.Sprintf("%.0f", v)
	case v >= 9.995:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

// Span formats nanoseconds.
func Span(ns float64) string {
	switch {
	case ns >= 1e6:
		return Number(ns/1e6) + "ms"
	case ns >= 1e3:
		return Number(ns/1e3) + "µs"
	}
	return Number(ns) + "ns"
}

// about rounds an estimate of time up.
func about(d time.Duration) string {
	switch {
	case d > 2*time.Hour:
		return fmt.Sprintf("about %.0f hours", d.Hours())
	case d > 2*time.Minute:
		return fmt.Sprintf("about %.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("about %.0f s", math.Ceil(d.Seconds()))
}

// count returns a number with its noun, such as "2 rows".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// list returns "" for no items.
func list(opening string, items []string, separator, closing string) string {
	if len(items) == 0 {
		return ""
	}
	return opening + strings.Join(items, separator) + closing
}

func each[T, U any](values []T, f func(T) U) []U {
	out := make([]U, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}

// oneLine joins the lines of what another program said.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// duration rounds a time that was measured.
func duration(d time.Duration) time.Duration {
	if d > time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return max(d, time.Millisecond).Round(time.Millisecond)
}

var needsQuotes = regexp.MustCompile(`[^\w./=:,%+@-]`)

// CommandLine quotes words for a POSIX shell.
func CommandLine(words []string) string {
	return strings.Join(each(words, func(word string) string {
		if word == "" || needsQuotes.MatchString(word) {
			return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		return word
	}), " ")
}

// distinct keeps the first of each, in order.
func distinct(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(text string) bool {
		again := seen[text]
		seen[text] = true
		return again
	})
}

// nanoseconds keeps two significant digits of a short time.
func nanoseconds(d time.Duration) string {
	ns, _ := strconv.ParseFloat(strconv.FormatFloat(float64(d), 'g', 2, 64), 64) // it is a number
	if ns >= 1000 {
		return fmt.Sprintf("%g µs", ns/1000)
	}
	return fmt.Sprintf("%g ns", ns)
}
