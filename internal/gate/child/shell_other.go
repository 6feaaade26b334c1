//go:build !unix

package child

import (
	"context"
	"errors"
	"io"
	"time"
)

// Shell refuses, since it could not stop what a command leaves running.
func Shell(context.Context, string, []string, string, io.Writer) (time.Duration, error) {
	return 0, errors.New("running a command needs a Unix system, such as WSL")
}
