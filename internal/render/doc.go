// Package render has every sentence of a result. It presents the facts that other packages return as text, Markdown
// and JSON, and has the tables that package html shows. Names and values that come from files are always escaped.
package render

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/spinwright/spinwright/internal/sys/textin"
)

// A Doc collects headings, paragraphs and tables, as plain text or as Markdown.
type Doc struct {
	Markdown bool
	width    int // of plain text; 80 if zero
	b        strings.Builder
}

func (d *Doc) String() string { return strings.TrimRight(d.b.String(), "\n") + "\n" }

// In Markdown a backslash disarms punctuation. Mentions, references and bare
// links are made from the parsed text, so a word joiner breaks those.
var markdown = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "!", `\!`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8288;", "#", "\\#&#8288;", "://", ":&#8288;//", "www.", "www&#8288;.")

func (d *Doc) escape(s string) string {
	if s = textin.Printable(s); d.Markdown {
		return markdown.Replace(s)
	}
	return s
}

// Heading starts a section.
func (d *Doc) Heading(s string) {
	if d.Markdown {
		d.b.WriteString("### " + d.escape(s) + "\n\n")
	} else {
		d.Line(s)
	}
}

// Line adds a paragraph. Plain text is folded.
func (d *Doc) Line(s string) {
	if s = d.escape(s); d.Markdown {
		d.b.WriteString(strings.TrimLeft(s, " ") + "\n\n")
		return
	}
	width := cmp.Or(d.width, 80)
	// Lines after the first are indented by two more than it is.
	indent := strings.Repeat(" ", 2+len(s)-len(strings.TrimLeft(s, " ")))
	column := 0
	for i, word := range strings.Split(s, " ") {
		if n := utf8.RuneCountInString(word); i > 0 && column+1+n > width {
			d.b.WriteString("\n" + indent)
			column = len(indent)
		} else if i > 0 {
			d.b.WriteByte(' ')
			column++
		}
		d.b.WriteString(word)
		column += utf8.RuneCountInString(word)
	}
	d.b.WriteByte('\n')
}

// Command adds a line that is to be copied, and so is neither folded nor escaped.
func (d *Doc) Command(s string) { d.Code(textin.Printable(s)) }

// Code adds several such lines.
func (d *Doc) Code(text string) {
	for line := range strings.Lines(text) {
		// In Markdown, the indent makes it code.
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			d.b.WriteString("    " + textin.Printable(line))
		}
		d.b.WriteByte('\n')
	}
	if d.Markdown {
		d.b.WriteByte('\n')
	}
}

// Gap separates sections of plain text.
func (d *Doc) Gap() {
	if !d.Markdown {
		d.b.WriteByte('\n')
	}
}

// Table adds rows, of which the first is the header.
func (d *Doc) Table(rows [][]string) {
	var text strings.Builder
	tw := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = d.escape(cell)
		}
		if !d.Markdown {
			fmt.Fprintln(tw, strings.Join(cells, "\t"))
			continue
		}
		d.b.WriteString("| " + strings.Join(cells, " | ") + " |\n")
		if i == 0 {
			d.b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	_ = tw.Flush() // a strings.Builder does not fail
	for line := range strings.Lines(text.String()) {
		d.b.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	if d.Markdown {
		d.b.WriteByte('\n')
	}
}
