package source

import (
	"os"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestFingerprints(t *testing.T) {
	const source = `package p
		const size = 1
		type fixture struct{}
		func (*fixture) fill() int { return 2 }
		func unrelated() int { return 3 }
		func BenchmarkA(b *testing.B) { new(fixture).fill(); use(size, 4) }`
	path := t.TempDir() + "/p_test.go"
	of := func(text string) Fingerprint {
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
		return Benchmarks([]string{path})["BenchmarkA"]
	}
	for change, matters := range map[[2]string]bool{
		{"1", "5"}: true, {"2", "5"}: true, {"4", "5"}: true, {"3", "5"}: false, {"; use", " // why\n\nuse"}: false, {"size, 4", "\nsize,\n4,\n"}: false,
	} {
		if differs := of(source) != of(strings.Replace(source, change[0], change[1], 1)); differs != matters {
			t.Errorf("%q: changed is %v", change, differs)
		}
	}
}

func file(t *testing.T, text string) string {
	path := t.TempDir() + "/p.go"
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestReachFollowsMethodsByName(t *testing.T) {
	const library = "package p\ntype T struct{}\nfunc (T) Used() int { return helper() }\nfunc (T) Other() int { return 2 }\nfunc helper() int { return 1 }"
	tests := file(t, "package p\nfunc BenchmarkA(b *testing.B) { T{}.Used() }")
	of := func(text string) Fingerprint {
		return Index{}.Reach([]string{file(t, text), tests}, []string{"BenchmarkA"})["BenchmarkA"]
	}
	if of(library) == of(strings.Replace(library, "1", "3", 1)) || of(library) != of(strings.Replace(library, "2", "3", 1)) {
		t.Fail()
	}
}

func TestSameCode(t *testing.T) {
	const code = "package p\n\n// f does.\nfunc f() int {\n\tx := 1\n\treturn x - len(`a b`)\n}\n"
	for change, same := range map[[2]string]bool{
		{"does", "does\n// more"}: true, {"1\n\t", "1; /* why */ "}: true, {"\n\n", "\r\n"}: true,
		{"// f does.", "//go:noinline"}: false, {"// f does.", "//line a.go:1"}: false, {"a b", "a  b"}: false, {"return x", "return\nx"}: false, {"1", "2"}: false,
	} {
		if SameCode([]byte(code), []byte(strings.Replace(code, change[0], change[1], 1))) != same {
			t.Errorf("%q: want %v", change, same)
		}
	}
}

func TestLinesKnowTheirFunctions(t *testing.T) {
	var got []string
	for _, line := range Lines(file(t, "package p\nfunc (t *T[K]) M() {\n\tx()\n}\nvar v int\nfunc (T) N() {}\nfunc F() {}")) {
		got = append(got, line.Function)
	}
	if strings.Join(got, ",") != ",(*T).M,(*T).M,(*T).M,,T.N,F" {
		t.Error(got)
	}
}
