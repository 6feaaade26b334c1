//go:build !linux

package main

import (
	"os"
	"time"
)

func quickSystemCall() { os.Getppid() }

// blockThread has no portable form, so here it gives the thread back.
func blockThread(d time.Duration) { time.Sleep(d) }
