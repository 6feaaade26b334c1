package explain

import (
	"testing"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/source"
)

func TestAnErrorInTheChangeDoesNotPutTheLargestFunctionFirst(t *testing.T) {
	large, small := site{function: "large"}, site{function: "small"}
	for _, c := range []struct {
		largeNow, doubt float64
		first           string
	}{{259, 0.03, "small"}, {259, 0, "large"}, {300, 0.03, "large"}} {
		grown := growth([gobuild.Sides]*costs{{sites: map[site]float64{large: 229, small: 5}}, {sites: map[site]float64{large: c.largeNow, small: 32}}}, "", c.doubt)
		if len(grown) != 2 || grown[0].Function != c.first {
			t.Errorf("%+v: got %+v", c, grown)
		}
	}
}

func TestALineThatOnlyMovedHasNotGrown(t *testing.T) {
	both := [gobuild.Sides]*costs{newCosts(), newCosts()}
	at := func(text, position string) place { return place{source.Line{Text: text}, position} }
	both[gobuild.Old].add("f", "", at("heavy()", "f.go:3"), 100)
	both[gobuild.New].add("f", "", at("light()", "f.go:3"), 10)
	both[gobuild.New].add("f", "", at("heavy()", "f.go:4"), 100)
	if grown := growth(both, "", 0); len(grown) != 1 || grown[0].Position != "f.go:3" {
		t.Errorf("%+v", grown)
	}
}
