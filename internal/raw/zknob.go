package raw

import (
	"os"
	"strconv"
	"time"
)

func Knob(n string, d time.Duration) time.Duration {
	if v, err := strconv.Atoi(os.Getenv(n)); err == nil {
		return time.Duration(v)
	}
	return d
}
