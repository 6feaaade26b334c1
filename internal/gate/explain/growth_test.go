package explain

import (
	"testing"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
)

func TestAnErrorInTheChangeDoesNotPutTheLargestFunctionFirst(t *testing.T) {
	large, small := site{function: "large"}, site{function: "small"}
	for _, c := range []struct {
		largeNow, doubt float64
		first           string
	}{{259, 0.03, "small"}, {259, 0, "large"}, {300, 0.03, "large"}} {
		grown := growth([gobuild.Sides]costs{{large: 229, small: 5}, {large: c.largeNow, small: 32}}, c.doubt)
		if len(grown) != 2 || grown[0].Function != c.first {
			t.Errorf("%+v: got %+v", c, grown)
		}
	}
}
