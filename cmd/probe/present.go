package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/render/html"
	"github.com/spinwright/spinwright/internal/sys/file"
	"github.com/spinwright/spinwright/internal/tune/profile"
)

// A presentation is the flags that say what to do with verdicts.
type presentation struct {
	format            *string
	baseline, profile string
	verbose           bool
	bare              bool // no question was named
	several           bool // runs were read, even if they are of one machine
}

func (p *presentation) flags(cmd *cobra.Command) {
	p.format = formatFlag(cmd, "html", "mail", "bench")
	cmd.Flags().BoolVarP(&p.verbose, "verbose", "v", false, "add the evidence and the reasons to the answers")
	cmd.Flags().StringVar(&p.baseline, "baseline", "", "show every variant relative to `VARIANT`")
	cmd.Flags().StringVar(&p.profile, "profile", "", "merge the recommended settings into `FILE`")
}

func (p *presentation) checkProfile() error {
	if p.profile == "" {
		return nil
	}
	if _, err := profile.Load(p.profile); err != nil {
		return err
	}
	return file.Writable(p.profile)
}

func (a *app) present(p *presentation, reports []*verdict.Report) error {
	if err := a.printReports(p, reports); err != nil {
		return err
	}
	if !slices.ContainsFunc(reports, (*verdict.Report).Conclusive) {
		why := "nothing could be concluded"
		if len(reports[0].Verdicts) > 0 {
			why = render.Reason(reports[0].Verdicts[0])
		}
		if p.profile != "" {
			why += "; " + p.profile + " is unchanged"
		}
		return exit(exitInconclusive, why)
	}
	if p.profile == "" {
		return nil
	}
	entries := verdict.Entries(reports)
	if len(entries) == 0 {
		a.warn("no setting was measured, so nothing was written to " + p.profile + "; the spin and wal questions measure settings")
		return nil
	}
	if err := profile.Update(p.profile, entries...); err != nil {
		return err
	}
	a.warn(fmt.Sprintf("wrote %s; CPU models updated: %d", p.profile, len(entries)))
	return nil
}

func (a *app) printReports(p *presentation, reports []*verdict.Report) error {
	switch *p.format {
	case "json":
		if len(reports) == 1 && !p.several {
			return a.print(render.ReportJSON(reports[0]))
		}
		return a.print(render.FleetJSON(reports))
	case "html":
		return a.print(html.Reports(reports))
	case "mail":
		return a.print(render.Mail(reports, p.verbose), nil)
	case "bench":
		var text []byte
		for _, r := range reports {
			for _, run := range r.Runs {
				text = append(text, run.Bytes()...)
			}
		}
		return a.print(string(text), nil)
	}
	return a.show(*p.format, func(d *render.Doc) {
		switch {
		case p.baseline != "":
			for _, r := range reports {
				d.Baselines(r)
				d.Gap()
			}
		case len(reports) > 1:
			d.Fleet(reports, verdict.Fleet(reports))
		case !p.verbose && !d.Markdown && (p.bare || render.HasAnswers(reports[0])):
			d.Screen(reports[0])
		default:
			d.Report(reports[0])
		}
	})
}
