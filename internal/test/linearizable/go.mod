module github.com/spinwright/spinwright/internal/test/linearizable

go 1.26.0

require (
	github.com/anishathalye/porcupine v1.3.1
	github.com/spinwright/spinwright v0.0.0
)

require golang.org/x/sys v0.51.0 // indirect

replace github.com/spinwright/spinwright => ../../..
