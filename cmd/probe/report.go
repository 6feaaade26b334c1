package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/probe/verdict"
)

// readAll reads each named file, or standard input for "-".
func readAll[T any](a *app, paths []string, read func(name string, in io.Reader) (T, error)) ([]T, error) {
	var all []T
	for i, path := range paths {
		name, in := "standard input", a.stdin
		if path != "-" {
			f, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer f.Close()
			name, in = path, f
		} else if slices.Contains(paths[:i], "-") {
			return nil, errors.New("standard input can be read only once")
		}
		one, err := read(name, in)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func (a *app) reportCommand() *cobra.Command {
	p := new(presentation)
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Reach verdicts from saved results, of one machine or many",
		Long: "Report reads what probe run --output saved. A FILE of - is standard input.\n" +
			"Several runs of one machine are pooled as repeats.",
		Example: "  probe report results.txt --format html > report.html\n" +
			"  probe report results.txt --format mail\n" +
			"  probe report graviton.txt epyc.txt --profile fleet.json",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			if err := p.checkProfile(); err != nil {
				return err
			}
			files, err := readAll(a, paths, results.Read)
			if err != nil {
				return err
			}
			var reports []*verdict.Report
			var variants []string
			runs := slices.Concat(files...)
			machines, copies := results.ByMachine(runs)
			if copies > 0 {
				a.warn(fmt.Sprintf("%d of the %d runs are copies of others, and count once", copies, len(runs)))
			}
			p.several = len(runs) > 1
			for _, repeats := range machines {
				r := verdict.Judge(p.baseline, repeats...)
				for _, v := range r.Verdicts {
					variants = append(variants, v.Variants...)
				}
				reports = append(reports, r)
			}
			if slices.Sort(variants); p.baseline != "" && !slices.Contains(variants, p.baseline) {
				return fmt.Errorf("no variant %q in these results; want one of %s", p.baseline, strings.Join(slices.Compact(variants), ", "))
			}
			return a.present(p, reports)
		},
	}
	p.flags(cmd)
	return cmd
}
