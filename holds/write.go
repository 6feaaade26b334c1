//go:build lockprofile

package holds

import (
	"io"

	"github.com/spinwright/spinwright/internal/holdprofile"
	"github.com/spinwright/spinwright/internal/wait/holdtime"
)

func write(w io.Writer) error {
	var records []holdtime.Named
	for _, r := range holdtime.Records() {
		records = append(records, r.Named())
	}
	return holdprofile.Build(records, holdtime.Lost()).Write(w)
}
