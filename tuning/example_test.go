package tuning_test

import (
	"fmt"

	"github.com/spinwright/spinwright/tuning"
)

func ExampleApply() {
	// A program would embed the file that probe wrote.
	profile := []byte(`{"version": 1, "entries": [
		{"arch": "arm64", "cpu": "Some other CPU", "id": "", "settings": {"delay": "loop"}}]}`)
	fmt.Println(tuning.Apply(profile))
	// Output: false <nil>
}
