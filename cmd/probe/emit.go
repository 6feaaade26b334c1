package main

import (
	"github.com/spf13/cobra"

	"github.com/spinwright/spinwright/internal/probe/emitc"
)

func (a *app) emitCommand() *cobra.Command {
	return &cobra.Command{
		Use: "emit-c", Short: "Print the spin, pgspin and delay questions as one C file", Args: cobra.NoArgs,
		Long: "Emit-c prints a C11 program for x86-64 and AArch64. It runs the loops of thread mode\n" +
			"in shuffled rounds, and writes results that probe report reads.",
		Example: "  probe emit-c > spin.c && cc -O2 -pthread spin.c -o spin\n" +
			"  ./spin > results.txt && probe report results.txt --format mail",
		RunE: func(*cobra.Command, []string) error { return a.print(emitc.Source(version()), nil) },
	}
}
