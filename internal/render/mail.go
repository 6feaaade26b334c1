package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/verdict"
)

// A mail survives being quoted twice. That of one machine fits a screen.
const mailWidth, fleetMailLines = 72, 45

// Mail returns each machine's first screen as plain text, with what it takes to repeat the run. If verbose, it adds the evidence.
func Mail(reports []*verdict.Report, verbose bool) string {
	lines := screenLines
	if verbose {
		lines = math.MaxInt
	} else if len(reports) > 1 {
		lines = fleetMailLines
	}
	text := fit(lines, mailWidth, func(d *Doc, level detail) {
		for _, r := range reports {
			d.mail(r, level)
			if d.Gap(); verbose {
				d.evidence(r)
			}
		}
	})
	return strings.ReplaceAll(text, "µs", "us")
}

func (d *Doc) mail(r *verdict.Report, level detail) {
	d.Line("Machine: " + ReportLine(r))
	d.Line("Kernel: " + cmp.Or(r.Machine.Kernel, "unknown") + ". Command: " + cmp.Or(r.Runs[0].Command, "unknown"))
	d.glance(r, level)
	if advice := WhatToDo(r); advice != "" {
		d.Line(advice)
	}
	if command := inC(r); command != nil {
		d.Line("To repeat it in C: probe emit-c > spin.c")
		d.Line("  cc -O2 -pthread spin.c -o spin && " + CommandLine(command) + " | probe report -")
	}
}

// inC returns the run of the emitted program that is most like a report's, or nil if that has none of its questions.
func inC(r *verdict.Report) []string {
	asked := slices.DeleteFunc(slices.Clone(r.Verdicts), func(v *verdict.Verdict) bool {
		return !slices.Contains([]string{"spin", "pgspin", asks.Lengths}, v.Question) || len(v.Cells) == 0
	})
	if len(asked) == 0 {
		return nil
	}
	command, v := []string{"./spin"}, asked[0]
	if len(asked) == 1 {
		command = append(command, "-q", v.Question)
	}
	if strings.Contains(r.Runs[0].Command, " --workers") || strings.Contains(r.Runs[0].Command, " -w") {
		command = append(command, "-w", strings.Join(distinct(each(v.Cells, func(c *verdict.Cell) string { return strconv.Itoa(c.Workers) })), ","))
	}
	if first := v.Cells[0].Conditions(); !slices.ContainsFunc(v.Cells, func(c *verdict.Cell) bool { return load(c.Conditions()) != load(first) }) {
		command = append(command, "-H", fmt.Sprint(first.Hold.Nanoseconds()), "-T", fmt.Sprint(first.Think.Nanoseconds()))
	}
	return command
}
