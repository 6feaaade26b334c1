module github.com/spinwright/spinwright

go 1.26.0

// These are the oldest versions that work, since a requirement here raises the
// version in every program that imports any package of this module.
require (
	github.com/aclements/go-moremath v0.0.0-20210112150236-f10218a38794
	github.com/aymanbagabas/go-udiff v0.3.1
	github.com/google/pprof v0.0.0-20211214055906-6f57359322fd
	github.com/klauspost/cpuid/v2 v2.2.9 // names the hypervisor
	github.com/spf13/cobra v1.5.0 // has FixedCompletions
	golang.org/x/mod v0.21.0
	golang.org/x/perf v0.0.0-20230113213139-801c7ef9e5c5 // has benchstat's present statistics
	golang.org/x/sys v0.42.0 // detects Arm's features on macOS and Windows
	golang.org/x/term v0.1.0
	golang.org/x/text v0.7.0
	golang.org/x/tools v0.26.0 // builds with Go 1.26
	gonum.org/v1/plot v0.10.1
)

require (
	git.sr.ht/~sbinet/gg v0.3.1 // indirect
	github.com/ajstarks/svgo v0.0.0-20211024235047-1546f124cd8b // indirect
	github.com/go-fonts/liberation v0.3.0 // indirect
	github.com/go-latex/latex v0.0.0-20210823091927-c0d11ff05a81 // indirect
	github.com/go-pdf/fpdf v0.5.0 // indirect
	github.com/golang/freetype v0.0.0-20170609003504-e2365dfdc4a0 // indirect
	github.com/inconshreveable/mousetrap v1.0.0 // indirect
	github.com/spf13/pflag v1.0.5 // indirect
	golang.org/x/image v0.5.0 // indirect
	golang.org/x/sync v0.8.0 // indirect
)
