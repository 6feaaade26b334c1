package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// A standIn has as much of GitHub's API as the action uses, for one pull request.
type standIn struct {
	sync.Mutex
	comments []comment // each one's ID is its index
	requests int
	readOnly bool
}

type comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User author `json:"user"`
}

type author struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	s.requests++
	sent := comment{ID: len(s.comments), User: author{"github-actions[bot]", "Bot"}}
	id, isComment := strings.CutPrefix(r.URL.Path, "/repos/o/r/issues/comments/")
	isList := r.URL.Path == "/repos/o/r/issues/7/comments"
	switch {
	case r.Header.Get("Authorization") != "Bearer secret", !isList && !isComment:
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodGet:
		page, _ := strconv.Atoi(r.FormValue("page"))
		_ = json.NewEncoder(w).Encode(s.comments[min(100*(page-1), len(s.comments)):min(100*page, len(s.comments))])
	case s.readOnly || json.NewDecoder(r.Body).Decode(&sent) != nil:
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodPost:
		s.comments = append(s.comments, sent)
	default:
		index, _ := strconv.Atoi(id)
		s.comments[index].Body = sent.Body
	}
}

func TestSlowAction(t *testing.T) {
	testkit.Slow(t)
	for _, tool := range []string{"bash", "jq", "curl", "valgrind"} { // with the last, it installs nothing
		testkit.Tool(t, tool)
	}
	origin, temp := pullRequest(t, quickly), t.TempDir()
	t.Chdir(t.TempDir())
	git(t, "clone", "--depth=1", "file://"+filepath.ToSlash(origin.Dir), ".") // as actions/checkout leaves it

	github := new(standIn)
	for id := range 120 { // a stranger can write the marker too
		github.comments = append(github.comments, comment{id, "<!-- spinwright: gate -->", author{"stranger", "User"}})
	}
	server := httptest.NewServer(github)
	defer server.Close()
	step := func(name, from string, code int, env ...string) string {
		event := write(t, filepath.Join(temp, "event"), fmt.Sprintf(`{"pull_request": {"number": 7, "base": {"ref": "main"}, "head": {"repo": {"full_name": %q}}}}`, from))
		cmd := exec.Command(filepath.Join(testkit.Root(), "scripts", "action"), name)
		cmd.Env = append(os.Environ(), "RUNNER_TEMP="+temp, "GITHUB_API_URL="+server.URL, "NO_PROXY=*", "GITHUB_REPOSITORY=o/r", "GITHUB_EVENT_PATH="+event,
			"GITHUB_STEP_SUMMARY="+temp+"/summary", "GITHUB_OUTPUT="+temp+"/output", "INPUT_BASE=", "INPUT_COMMENT=gate", "INPUT_TOKEN=secret")
		cmd.Env = append(cmd.Env, env...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != code {
			t.Fatalf("%s: exit %d: %s", name, cmd.ProcessState.ExitCode(), out)
		}
		return string(out)
	}
	ours := func(want ...string) {
		github.Lock()
		defer github.Unlock()
		if len(github.comments) != 121 || len(github.comments[0].Body) > 30 {
			t.Fatalf("%d comments, of which the first is %q", len(github.comments), github.comments[0].Body)
		}
		testkit.Has(t, github.comments[120].Body, want...)
	}

	step("install", "", 0)
	testkit.Has(t, step("gate", "", 0), "::stop-commands::")
	step("report", "fork/r", exitFailed)
	if testkit.Has(t, read(t, temp+"/summary"), "### Regressed"); github.requests > 0 {
		t.Error("it called GitHub for a fork")
	}
	step("report", "o/r", exitFailed)
	ours("### Regressed", `@&#8288;all&lt;b&gt;\$(id)`)

	step("gate", "", 0, `INPUT_ARGS=--ignore 'Cost|a b' --ignore "$(touch ran)"`)
	step("report", "o/r", exitFine)
	ours("### Pass", "touch ran", "matches no row")

	step("gate", "", 0, "INPUT_TIME=<img>")
	step("report", "o/r", exitUsage)
	ours("could not be compared", "\n    probe: invalid argument")
	github.readOnly = true
	testkit.Has(t, step("report", "o/r", exitUsage), "::warning::the comment could not be written")
}
