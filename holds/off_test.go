//go:build !lockprofile

package holds

import (
	"bytes"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestWriteNamesTheTag(t *testing.T) {
	var out bytes.Buffer
	if testkit.ErrorHas(t, Write(&out), "-tags lockprofile"); out.Len() > 0 {
		t.Error("it wrote something")
	}
}
