//go:build lockprofile

package holdtime

import (
	"os"
	"strconv"
	"strings"
)

// The copy has a line of JSON for each Named. It begins with the totals, padded to this width so that they can be written over.
const totalsWidth = 80

// The table's guard covers the copy. A write that fails leaves it short, which is no reason to disturb the program.
var (
	copyFile = openCopy()
	copySize int64
)

func openCopy() *os.File {
	dir := os.Getenv(CopiesVariable)
	if dir == "" {
		return nil
	}
	f, _ := os.CreateTemp(dir, "")
	return f
}

// This uses neither fmt nor encoding/json, whose pools would seem to race while synchronisation is hidden.
//
//go:norace
func (e *entry) addToCopy() {
	if copyFile == nil {
		return
	}
	named := e.Named()
	var frames []string
	for _, f := range named.Stack {
		frames = append(frames, `{"Function":`+strconv.Quote(f.Function)+`,"File":`+strconv.Quote(f.File)+`,"Line":`+strconv.Itoa(f.Line)+`}`)
	}
	line := e.totals() + `"Mode":"` + named.Mode + `","Stack":[` + strings.Join(frames, ",") + "]}\n"
	e.copiedAt = copySize
	copySize += int64(len(line))
	_, _ = copyFile.WriteAt([]byte(line), e.copiedAt)
}

//go:norace
func (e *entry) updateCopy() {
	if copyFile != nil {
		_, _ = copyFile.WriteAt([]byte(e.totals()), e.copiedAt)
	}
}

//go:norace
func (e *entry) totals() string {
	text := `{"Holds":` + strconv.FormatFloat(e.Holds, 'g', -1, 64) + `,"Nanoseconds":` + strconv.FormatFloat(e.Nanoseconds, 'g', -1, 64) + ","
	return text + strings.Repeat(" ", totalsWidth-len(text))
}
