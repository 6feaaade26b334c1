package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/tune/host"
)

func (a *app) cpuCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cpu", Short: "Say what this machine is and has", Args: cobra.NoArgs,
		Example: "  probe cpu --format json",
	}
	format := formatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		m := host.Detect()
		if *format == "json" {
			return a.print(render.JSON(struct {
				Schema  int          `json:"schema"`
				Machine host.Machine `json:"machine"`
			}{1, m}))
		}
		return a.show(*format, func(d *render.Doc) { d.Machine(m) })
	}
	return cmd
}

// show prints a document as a table or as Markdown.
func (a *app) show(format string, fill func(*render.Doc)) error {
	d := &render.Doc{Markdown: format == "markdown"}
	fill(d)
	return a.print(d.String(), nil)
}

func showOrJSON[T any](a *app, format string, v T, fill func(*render.Doc, T)) error {
	if format == "json" {
		return a.print(render.JSON(v))
	}
	return a.show(format, func(d *render.Doc) { fill(d, v) })
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the questions, and the variants that this CPU can run", Args: cobra.NoArgs,
		Example: "  probe list",
	}
	format := formatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if *format != "json" {
			return a.show(*format, func(d *render.Doc) { listQuestions(d, workload.All()) })
		}
		type question struct {
			Name     string   `json:"name"`
			About    string   `json:"about"`
			Core     bool     `json:"core"`
			Variants []string `json:"variants"`
			Modes    []string `json:"modes"`
		}
		list := struct {
			Schema    int        `json:"schema"`
			Questions []question `json:"questions"`
		}{Schema: 1}
		for _, q := range workload.All() {
			list.Questions = append(list.Questions, question{q.Name, q.About, q.Core, q.VariantNames(), q.AllModes()})
		}
		return a.print(render.JSON(list))
	}
	return cmd
}

// listQuestions lists questions and their variants.
func listQuestions(d *render.Doc, questions []*runner.Question) {
	for _, q := range questions {
		title := q.Name
		if q.Core {
			title += " (core)"
		}
		d.Heading(title + ": " + q.About)
		names := q.VariantNames()
		for i, v := range q.Variants {
			if v.Reference {
				names[i] += " (reference)"
			}
		}
		d.Line("  variants: " + strings.Join(names, ", "))
		d.Line("  modes: " + strings.Join(q.AllModes(), ", "))
		d.Gap()
	}
}
