//go:build unix

package shm_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/spinwright/spinwright/shm"
)

func Example() {
	dir, _ := os.MkdirTemp("", "shm")
	defer os.RemoveAll(dir)
	for range 2 { // as two processes would
		if err := countVisit(filepath.Join(dir, "region")); err != nil {
			log.Print(err)
		}
	}
	// Output:
	// visit 1
	// visit 2
}

func countVisit(path string) error {
	region, err := shm.Open(path, 4096)
	if err != nil {
		return err
	}
	defer region.Close()
	mu, err := region.Mutex("lock")
	if err != nil {
		return err
	}
	visits, err := region.Bytes("visits", 1)
	if err != nil {
		return err
	}
	dirty, err := mu.Lock()
	if err != nil {
		return err
	}
	if dirty { // a holder died, so repair the data first
		visits[0] = 0
		mu.MarkClean()
	}
	visits[0]++
	fmt.Println("visit", visits[0])
	return mu.Unlock()
}
