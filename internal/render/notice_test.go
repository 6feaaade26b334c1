package render

import (
	"testing"

	"github.com/spinwright/spinwright/internal/notice"
)

func TestEveryNoticeHasWords(t *testing.T) {
	for kind := range notice.Kinds {
		for _, change := range []notice.Change{{}, {Swaps: []notice.Swap{{Lock: "p.mu", To: "tas.Mutex"}}}} {
			if Notice(notice.Notice{Kind: kind, Detail: "why", Names: []string{"a", "b"}, Change: change}) == "" {
				t.Errorf("kind %d has none", kind)
			}
		}
	}
}
