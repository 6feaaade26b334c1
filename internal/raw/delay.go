package raw

// A Delay is what a loop does between polls.
type Delay uint8

// The delays. Package delay exports these numbers.
const (
	None Delay = iota
	Loop
	Pause
	TPause
	Yield
	ISB
	SB
	WFE
)

// DelayNames is indexed by Delay.
var DelayNames = [...]string{"none", "loop", "pause", "tpause", "yield", "isb", "sb", "wfe"}

// Delays lists the delays that this CPU and build can run.
func Delays() []Delay {
	var ds []Delay
	for d := range Delay(len(DelayNames)) {
		if d.Supported() {
			ds = append(ds, d)
		}
	}
	return ds
}
