package raw

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

const DefaultDelay = Loop

func (d Delay) Supported() bool { return d <= Loop }

// Spin lasts about as long as PAUSE or ISB.
func (d Delay) Spin() { model.Spend(20 * time.Nanosecond) }
