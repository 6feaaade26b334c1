package holds_test

import (
	"bytes"
	"log"

	"github.com/spinwright/spinwright/holds"
	"github.com/spinwright/spinwright/tas"
)

// Build it with -tags lockprofile. A program would write to a file, or to the response of an HTTP handler.
func ExampleWrite() {
	var mu tas.Mutex
	mu.Lock()
	log.Print("this line is written under the lock")
	mu.Unlock()

	var profile bytes.Buffer
	if err := holds.Write(&profile); err != nil {
		log.Print(err)
	}
	// Output:
}
