package shard

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// runs returns the two shards of a comparison.
func runs() []*Run {
	slower, noisy := synthetic.Record("Slower", 120, 121, 119, 120, 121, 119), synthetic.Record("Noisy", 80, 120, 90, 110, 99, 101)
	slower.Results, noisy.Results = []string{"Slower"}, []string{"Noisy"}
	noisy.Counts, noisy.Method = compare.Counts{Old: []float64{500}, New: []float64{501}}, []notice.Notice{{Kind: notice.OneP}}
	spared, slow := compare.Record{Untouched: true}, compare.Record{Trouble: &compare.Trouble{Problem: compare.TooSlow, Note: notice.Notice{Kind: notice.NoSample}}}
	spared.Name, slow.Name = "Spared", "Slow"
	subject, rules := Subject{Base: "b", Head: "h"}, compare.Rules{Thresholds: []string{"Noisy=4%", "Gone=1%"}}
	return []*Run{
		{Shard: Shard{1, 2}, Subject: subject, Rules: rules, Seed: 7, Records: []compare.Record{slower, spared},
			Growth: map[benchin.Key][]compare.Growth{{Name: "Slower", Unit: compare.Time}: {{Function: "f", Position: "f.go:3", Unit: compare.Time, New: 2e-8}}}},
		{Shard: Shard{2, 2}, Subject: subject, Rules: rules, Seed: 7, Records: []compare.Record{noisy, slow}, Warnings: []notice.Notice{{Kind: notice.NoValgrind}}},
	}
}

func store(t *testing.T, all ...*Run) (dirs []string) {
	for _, r := range all {
		data, err := r.Encode(render.Notice)
		testkit.Must(t, err)
		dirs = append(dirs, t.TempDir())
		testkit.Must(t, os.WriteFile(filepath.Join(dirs[len(dirs)-1], r.FileName()), data, 0o600))
	}
	return dirs
}

func verdictOn(t *testing.T, r *Run) string {
	o, err := r.Rules.Parse()
	testkit.Must(t, err)
	text, err := render.JSON(render.WordComparison(r.Judge(o)))
	testkit.Must(t, err)
	return text
}

// The files in testdata are of format 1, and never change.
func TestStoredShardsGiveTheVerdictOfTheWhole(t *testing.T) {
	whole, err := merge(runs(), []string{"one", "two"})
	testkit.Must(t, err)
	want := verdictOn(t, whole)
	testkit.Has(t, want, `"outcome": "regressed"`, "f.go:3", "contention", "valgrind", "2 rows decided (1 by instructions), 1 untouched, 1 open", `Gone=1%\" matches no row`)
	for _, dirs := range [][]string{store(t, runs()...), {"testdata"}} {
		merged, err := Merge(dirs)
		if testkit.Must(t, err); verdictOn(t, merged) != want {
			t.Errorf("%s gives %s", dirs, verdictOn(t, merged))
		}
	}
}

func TestShardsMustBeOfOneComparison(t *testing.T) {
	for want, spoil := range map[string]func(*Run){
		"of another commit": func(r *Run) { r.Subject.Head = "x" }, "its base is another": func(r *Run) { r.Subject.Base = "x" },
		"other changes": func(r *Run) { r.Subject.Edits = "x" }, "other packages": func(r *Run) { r.Subject.Functions = "x" },
		"one of 3 shards": func(r *Run) { r.Of = 3 }, "both shard 1/2": func(r *Run) { r.Index = 1 }, "--strict": func(r *Run) { r.Rules.Strict = true },
	} {
		all := runs()
		spoil(all[1])
		_, err := Merge(store(t, all...))
		testkit.ErrorHas(t, err, want)
	}
	_, err := Merge(store(t, runs()[0]))
	testkit.ErrorHas(t, err, "shard 2 of 2 is missing")
	_, err = Merge([]string{"testdata", t.TempDir()})
	testkit.ErrorHas(t, err, "has none")
	_, err = decode(bytes.NewReader([]byte(`{"format": 2, "shard": "new"}`)))
	testkit.ErrorHas(t, err, "use a newer one")
}

func TestEachFunctionIsInOneShard(t *testing.T) {
	for place := range 10 {
		var homes int
		for index := 1; index <= 3; index++ {
			if (&Shard{index, 3}).Has(place) {
				homes++
			}
		}
		if homes != 1 || !new(Shard).Has(place) {
			t.Errorf("%d is in %d", place, homes)
		}
	}
	for _, text := range []string{"0/2", "3/2", "1", "1/0", "a/b"} {
		testkit.ErrorHas(t, new(Shard).Set(text), "I/N")
	}
}

func FuzzDecode(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, r := range runs() {
		data, _ := r.Encode(render.Notice)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := decode(bytes.NewReader(data)); err == nil && render.Headline(r.Judge(compare.Options{})) == "" {
			t.Error("it has no verdict")
		}
	})
}
