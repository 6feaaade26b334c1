module github.com/spinwright/spinwright/bench/peers

go 1.26.0

require (
	github.com/panjf2000/ants/v2 v2.12.1
	github.com/puzpuzpuz/xsync/v4 v4.5.1
	github.com/spinwright/spinwright v0.0.0
)

require (
	github.com/aclements/go-moremath v0.0.0-20210112150236-f10218a38794 // indirect
	github.com/klauspost/cpuid/v2 v2.2.9 // indirect
	golang.org/x/perf v0.0.0-20230113213139-801c7ef9e5c5 // indirect
	golang.org/x/sys v0.42.0 // indirect
	golang.org/x/text v0.7.0 // indirect
)

replace github.com/spinwright/spinwright => ../..
