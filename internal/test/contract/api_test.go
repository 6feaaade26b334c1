package contract

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// public lists the packages that users import.
var public = []string{"arch/amd64", "arch/arm64", "barrier", "delay", "u64sim", "atomics", "tas", "lwlock", "rcu", "holds", "queue", "wal", "shm", "tuning", "bench"}

// The listing makes every change to the exported names show in review. scripts/api
// has apidiff judge whether a change is compatible.
func TestAPIListing(t *testing.T) {
	t.Parallel()
	declaration := regexp.MustCompile(`(?ms)^(?:func|type|var|const) [^\n]*[({]\n.*?^[)}]$|^(?:func|type|var|const) [^\n]*`)
	comment := regexp.MustCompile(`\s*//.*`)
	var listing strings.Builder
	for _, pkg := range public {
		doc, err := testkit.Go(t, forArch(map[bool]string{true: "arm64", false: "amd64"}[pkg == "arch/arm64"]), "doc", "-all", "./"+pkg)
		testkit.Must(t, err)
		_, doc, _ = strings.Cut(regexp.MustCompile(`(?m)^[A-Z]{5,}$`).ReplaceAllString(doc, "\x00"), "\x00")
		listing.WriteString("package " + pkg + "\n")
		for _, d := range declaration.FindAllString(doc, -1) {
			listing.WriteString(comment.ReplaceAllString(d, "") + "\n")
		}
		listing.WriteString("\n")
	}
	testkit.Golden(t, filepath.Join(testkit.Root(), "api", "api.txt"), listing.String())
}
