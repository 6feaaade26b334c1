package verdict

import (
	"fmt"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/harness"
)

// String returns the name by which answers and JSON refer to the cell.
func (c *Cell) String() string { return c.Name }

// Group names what the cell shares with those that differ only in workers and distance.
// Those of a search differ in hold and distance.
func (c *Cell) Group() string {
	if key := c.Conditions(); c.Searched {
		key.Hold = 0
		return cellName(key, c.showCPUs, 0) + ", by hold"
	}
	return c.Mode + qualifiers(c.Conditions(), c.showCPUs, 0)
}

// Plural names several workers of a mode.
func Plural(mode string) string {
	if mode == harness.Process {
		return mode + "es"
	}
	return mode + "s"
}

func cellName(c harness.Cell, showCPUs bool, level float64) string {
	workers := c.Mode
	if c.Workers > 1 {
		workers = Plural(c.Mode)
	}
	return fmt.Sprintf("%d %s%s", c.Workers, workers, qualifiers(c, showCPUs, level))
}

func qualifiers(c harness.Cell, showCPUs bool, level float64) (s string) {
	if c.Hold != 0 {
		s += ", hold " + c.Hold.String()
	}
	if c.Think != 0 {
		s += ", think " + c.Think.String()
	}
	for _, part := range []string{c.Extra, c.Pin} {
		if part != "" {
			s += ", " + strings.ReplaceAll(part, "/", ", ")
		}
	}
	if c.Core != "" {
		s += ", " + c.Core + " cores"
	}
	if showCPUs {
		s += fmt.Sprintf(", cpus=%d", c.CPUs)
	}
	if level != 0 {
		s += fmt.Sprintf(", line %.0fns", level)
	}
	return s
}
