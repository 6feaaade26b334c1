package child

import (
	"bytes"
	"slices"
	"strings"
)

// A Transcript keeps the start and the end of a process's output. Results are in those, however much is logged between.
type Transcript struct{ head, tail []byte }

// Kept is the size of each end, at which no line is over the limit of a reader of results.
const Kept = 256 << 10

func (t *Transcript) Write(data []byte) (int, error) {
	n := min(len(data), Kept-len(t.head))
	t.head, t.tail = append(t.head, data[:n]...), append(t.tail, data[n:]...)
	if len(t.tail) > 2*Kept {
		t.tail = slices.Clone(t.tail[len(t.tail)-Kept:])
	}
	return len(data), nil
}

func (t *Transcript) String() string { return string(t.head) + string(t.tail) }

// Frame comes before each line of package testing's own, under -test.v=test2json.
const Frame = "\x16"

// unmark removes the marks of that mode. Since Go 1.27, ^O and ^N enclose an error, and ^[ escapes a mark that the test itself printed.
var unmark = strings.NewReplacer("\x1b\x1b", "\x1b", "\x1b"+Frame, "", "\x1b\x0f", "", "\x1b\x0e", "", Frame, "", "\x0f", "", "\x0e", "")

// Excerpt gives the part of a failure's output that is likeliest to say why, on lines of its own.
func (t *Transcript) Excerpt() string {
	const most = 1500
	text := unmark.Replace(t.String())
	for _, marker := range []string{"panic: ", "fatal error: ", "flag provided but not defined"} {
		if at := strings.Index(text, marker); at >= 0 {
			text = text[at:min(len(text), at+most)]
			text, _, _ = strings.Cut(text, "\nUsage of ")
			break
		}
	}
	return "\n" + strings.TrimSpace(text[max(0, len(text)-most):])
}

// Lines calls a function with each line that is written to it, which includes the line's end.
type Lines struct {
	Each    func(line []byte)
	Partial []byte // the end of a line that is not finished
}

func (l *Lines) Write(data []byte) (int, error) {
	l.Partial = append(l.Partial, data...)
	for {
		end := bytes.IndexByte(l.Partial, '\n') + 1
		if end == 0 {
			l.Partial = l.Partial[max(0, len(l.Partial)-Kept):]
			return len(data), nil
		}
		l.Each(l.Partial[:end])
		l.Partial = l.Partial[end:]
	}
}
