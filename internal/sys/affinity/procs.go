package affinity

import (
	"os"
	"runtime"
	"strconv"
)

// KeepGOMAXPROCS returns a function that puts GOMAXPROCS back as it is now.
//
// Setting it to any number stops the runtime from following the CPU quota and the affinity mask. The runtime
// does not say whether the program has done that, so it is taken not to have if the number is the default.
func KeepGOMAXPROCS() (restore func()) {
	before := runtime.GOMAXPROCS(0)
	return func() {
		if given, err := strconv.Atoi(os.Getenv("GOMAXPROCS")); err != nil || given <= 0 {
			runtime.SetDefaultGOMAXPROCS()
			if runtime.GOMAXPROCS(0) == before {
				return
			}
		}
		runtime.GOMAXPROCS(before)
	}
}
