//go:build !lockprofile

package holds

import (
	"errors"
	"io"
)

func write(io.Writer) error {
	return errors.New("holds: nothing was recorded: build the program with -tags lockprofile")
}
