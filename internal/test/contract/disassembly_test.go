package contract

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

const module = "github.com/spinwright/spinwright/"

func forArch(arch string) []string {
	return []string{"GOOS=linux", "GOARCH=" + arch, "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false", "GOAMD64=v1", "GOARM64=v8.0"}
}

var (
	heading     = regexp.MustCompile(`^([0-9a-f]+) <(.*)>:$`)
	instruction = regexp.MustCompile(`^ *([0-9a-f]+):\s+(.*?)\s*(?:(?://|# ).*)?$`)
	target      = regexp.MustCompile(`0x([0-9a-f]+) <(.*)>$`)
)

func shortName(symbol string) string {
	return strings.TrimSuffix(symbol[strings.LastIndexByte(symbol, '/')+1:], ".abi0")
}

// disassemble returns each function's instructions, with branches counted in instructions.
// It uses llvm-objdump, because Go's own cannot decode the raw encodings.
func disassemble(t *testing.T, path string) map[string][]string {
	out, err := exec.Command(testkit.Tool(t, "llvm-objdump"), "-d", "--no-show-raw-insn", "--no-print-imm-hex", "--mattr=+lse,+rcpc,+sb", path).Output()
	testkit.Must(t, err)
	functions, index := map[string][]string{}, map[string]int{}
	var name string
	for line := range strings.Lines(string(out)) {
		line = strings.TrimSuffix(line, "\n")
		if m := heading.FindStringSubmatch(line); m != nil {
			name = m[2]
		} else if !strings.HasPrefix(name, module) && !strings.HasPrefix(name, "c11_") && !strings.HasPrefix(name, "main.") {
			continue
		} else if m := instruction.FindStringSubmatch(line); m != nil && m[2] != "int3" && !strings.HasPrefix(m[2], "udf") {
			index[m[1]] = len(functions[name])
			functions[name] = append(functions[name], strings.Join(strings.Fields(m[2]), " "))
		}
	}
	for name, code := range functions {
		for i := range code {
			if m := target.FindStringSubmatch(code[i]); m != nil && strings.HasPrefix(m[2], name+"+") || m != nil && m[2] == name {
				code[i] = strings.TrimSuffix(code[i], m[0]) + "@" + strconv.Itoa(index[m[1]])
			} else if m != nil {
				code[i] = strings.TrimSuffix(code[i], m[0]) + shortName(m[2])
			}
		}
	}
	return functions
}

// assembly returns the functions of arch/ARCH, by their bare names.
func assembly(t *testing.T, arch string) map[string][]string {
	path := filepath.Join(t.TempDir(), "bin")
	out, err := testkit.Go(t, forArch(arch), "build", "-o", path, "./internal/test/contract/testdata/linkall")
	if err != nil {
		t.Fatal(out)
	}
	functions := map[string][]string{}
	for name, code := range disassemble(t, path) {
		if bare, ok := strings.CutPrefix(name, module+"arch/"+arch+"."); ok && strings.HasSuffix(bare, ".abi0") {
			functions[strings.TrimSuffix(bare, ".abi0")] = code
		} else if bare, ok := strings.CutPrefix(name, "main.use"); ok {
			functions["use "+bare] = code
		} else if name == module+"internal/raw.Put32" { // compiled Go that stands for assembly
			functions["raw.Put32"] = code
		}
	}
	return functions
}

var ordering = regexp.MustCompile(`^(lock|xchg|mfence|dmb|lda|stl|ldx|stx|cas|swp|ldp|stp)|(amd64|arm64)\.`)

// orderingOf keeps the instructions that order or are atomic, without their registers.
func orderingOf(code []string) []string {
	var kept []string
	for _, line := range code {
		fields := strings.Fields(line)
		if !ordering.MatchString(line) || strings.Contains(line, "[sp") {
			continue
		}
		if fields[0] != "dmb" && !strings.Contains(line, "64.") {
			fields = fields[:1]
		}
		kept = append(kept, strings.Join(fields, " "))
	}
	return kept
}

// An emulator on x86 hides a missing Arm barrier, so this is the only test that would see one.
func TestSlowDisassembly(t *testing.T) {
	testkit.Slow(t)
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			functions := assembly(t, arch)
			var listing, public strings.Builder
			for _, name := range slices.Sorted(maps.Keys(functions)) {
				// Of compiled Go only the ordering is kept: the rest is the compiler's business.
				if bare, ok := strings.CutPrefix(name, "use "); ok {
					fmt.Fprintf(&public, "%s: %s\n", bare, strings.Join(orderingOf(functions[name]), "; "))
					continue
				}
				listing.WriteString(name + ":\n")
				for i, line := range functions[name] {
					fmt.Fprintf(&listing, "%3d  %s\n", i, line)
				}
			}
			dir := filepath.Join(testkit.Root(), "arch", arch, "testdata")
			testkit.Golden(t, filepath.Join(dir, "disassembly.txt"), listing.String())
			testkit.Golden(t, filepath.Join(dir, "public.txt"), public.String())
		})
	}
}

func TestSlowArmOrderingsMatchClang(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	ours := assembly(t, "arm64")
	clang := map[string]map[string][]string{}
	for form, march := range map[string]string{"LLSC": "armv8-a", "LSE": "armv8.1-a", "LSE2": "armv8.4-a"} {
		object := filepath.Join(t.TempDir(), "c11.o")
		out, err := exec.Command(testkit.Tool(t, "clang"), "--target=aarch64-linux-gnu", "-march="+march, "-mno-outline-atomics", "-O2", "-c", "-o", object, "testdata/c11.c").CombinedOutput()
		if err != nil {
			t.Fatalf("%s", out)
		}
		clang[form] = disassemble(t, object)
	}
	parts := regexp.MustCompile(`^(Acquire(?:T?TAS|CAS)|[A-Z][A-Za-z]+?)(?:None|Loop|Yield|ISB|SB|WFE)?(32|64|128)?(LLSC|LSE2?|RCpc)?$`)
	checked := 0
	for name, code := range ours {
		m := parts.FindStringSubmatch(name)
		if m == nil || m[1] == "Delay" {
			continue
		}
		got := slices.Compact(orderingOf(code))
		if strings.Contains(name, "WFE") {
			got = got[:len(got)-1] // the load that arms the monitor
			if !strings.Contains(strings.Join(code, "; "), "sevl; wfe; ldxr") {
				t.Errorf("%s does not clear the event register before it arms the monitor", name)
			}
		}
		var want []string
		switch form := m[3]; {
		case form == "RCpc": // clang before 16 does not use it
			want = []string{"ldapr"}
		case name == "Load128LSE2": // Arm's atomics ABI; clang 14 lets the load pass an earlier STLR
			want = []string{"ldar", "ldp", "dmb ishld"}

		case name == "Load128LSE": // the ABI again; clang 14 keeps to LL/SC for these two
			want = []string{"caspal"}
		case name == "Store128LSE":
			want = []string{"ldp", "caspal"}
		default:
			if form == "" {
				form = "LLSC"
			}
			reference, ok := clang[form]["c11_"+m[1]+m[2]]
			if want = slices.Compact(orderingOf(reference)); !ok {
				t.Errorf("%s has no counterpart in c11.c", name)
			}
		}
		if checked++; !slices.Equal(got, want) {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	if checked < 100 {
		t.Errorf("only %d functions were checked", checked)
	}
}

// Without LSE an atomic add is LDAXR and STLXR, which a later plain load may pass. LDAR may not, and nothing passes that.
func TestSlowPureGoFenceIsFullOnArm(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	path := filepath.Join(t.TempDir(), "raw.test")
	out, err := testkit.Go(t, forArch("arm64"), "test", "-c", "-tags=purego", "-gcflags="+module+"internal/raw=-l", "-o", path, "./barrier")
	if err != nil {
		t.Fatal(out)
	}
	testkit.Has(t, strings.Join(orderingOf(disassemble(t, path)[module+"internal/raw.FullFence"]), " "), "stlxr ldar")
}

// A loop that called these would be slower than its rivals for no reason of its own.
func TestSlowMeasuredLoopsInlineTheHarness(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	out, err := testkit.Go(t, forArch("amd64"), "build", "-gcflags=-S", "./internal/probe/workload")
	testkit.Must(t, err)
	arm, err := testkit.Go(t, forArch("arm64"), "build", "-gcflags=-S", "./internal/probe/workload")
	testkit.Must(t, err)
	testkit.Has(t, out, "harness.(*Worker).checkpoint(SB)")
	for _, call := range regexp.MustCompile(`.*CALL.*(\(\*Worker\)\.(More|Hold|Think)|harness\.Work|workload\.shift\[.*\])\(SB\)`).FindAllString(out+arm, 5) {
		t.Error(call)
	}
	// The copies of a loop differ only in the shift before it.
	sizes := map[string]bool{}
	for _, m := range regexp.MustCompile(`workload\.addLoop\[go\.shape.* STEXT .*size=(\d+)`).FindAllStringSubmatch(out, -1) {
		sizes[m[1]] = true
	}
	if len(sizes) < 6 {
		t.Errorf("the copies of a measured loop have only the sizes %v", sizes)
	}
}
