package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestACommentIsShortUntilItIsUnfolded(t *testing.T) {
	var records []compare.Record
	for i := range 2000 {
		ns := float64(100 + i%50)
		records = append(records, synthetic.Record(fmt.Sprint("A", i), ns, ns, ns, ns, ns, ns))
	}
	d := Doc{Markdown: true}
	d.Comparison(compare.Paired(records, compare.Options{}))
	shown, folded, _ := strings.Cut(d.String(), "<details>")
	if lines := strings.Count(strings.ReplaceAll(shown, "\n\n", "\n"), "\n"); lines > 12 || len(d.String()) > 65_000 || !strings.HasSuffix(folded, "</details>\n") {
		t.Errorf("%d lines, and %d bytes in all:\n%s", lines, len(d.String()), shown)
	}
	testkit.Has(t, shown, "### Regressed", "+49.00%", "more moved")
}
