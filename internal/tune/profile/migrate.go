package profile

import (
	"strings"

	"github.com/spinwright/spinwright/internal/tune/host"
)

// inherited returns the entry that was stored for a model by a probe that could not tell its name or its ID, or nil.
func (p *Profile) inherited(m host.Model) *Entry {
	vague := host.Model{Arch: m.Arch, CPU: m.CPU}
	switch {
	case strings.HasPrefix(m.CPU, "emulated "):
		return nil
	case m.Arch == "arm64" || m.Arch == "arm":
		// A core with no name goes by its number, as in "Arm core 0x41-0xd4e". The ID has the same numbers.
		return p.first(func(stored host.Model) bool {
			return stored.Arch == m.Arch && stored.ID == m.ID && strings.Contains(stored.CPU, "core 0x")
		})
	case m.Arch == "s390x", m.Arch == "loong64", strings.HasSuffix(m.CPU, "RISC-V"):
		vague.CPU = "unknown " + m.Arch
	case m.Arch == "amd64", m.Arch == "386":
		return nil
	}
	return p.own(vague)
}
