package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/tune/host"
)

// MachineLine names a machine in a line.
func MachineLine(m host.Machine) string {
	s := m.CPU
	if m.Microarch != "" && !strings.Contains(s, m.Microarch) {
		s += " (" + m.Microarch + ")"
	}
	s += fmt.Sprintf(", %s/%s, usable CPUs: %d", m.OS, m.Arch, m.CPUs)
	switch {
	case m.Emulated:
		s += ", emulated"
	case m.Virtual:
		s += ", virtual"
	}
	return s
}

// MachineFacts has a row for each thing that is known of a machine.
func MachineFacts(m host.Machine) [][]string {
	known := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	yes := map[bool]string{true: "yes", false: "no"}
	virtual := yes[m.Virtual]
	if m.Hypervisor != "" {
		virtual += " (" + m.Hypervisor + ")"
	}
	rows := [][]string{
		{"model", m.CPU}, {"vendor", m.Vendor}, {"microarchitecture", m.Microarch}, {"id", m.ID},
		{"platform", m.OS + "/" + m.Arch}, {"features", cmp.Or(strings.Join(m.Features, " "), "none")}, {"atomics", m.Atomics},
		{"cache line", known(m.CacheLine)}, {"sockets", known(m.Sockets)}, {"NUMA nodes", known(m.NUMANodes)},
		{"cores", known(m.Cores)}, {"threads", known(m.Threads)}, {"usable CPUs", known(m.CPUs)},
		{"virtual", virtual}, {"emulated", yes[m.Emulated]}, {"kernel", m.Kernel}, {"governor", m.Governor},
	}
	if m.Intrinsics != "" {
		after := slices.IndexFunc(rows, func(row []string) bool { return row[0] == "atomics" })
		rows = slices.Insert(rows, after+1, []string{"intrinsics", m.Intrinsics})
	}
	for _, kind := range m.Topology.Kinds() {
		if kind != "" {
			rows = append(rows, []string{kind + " CPUs", known(len(m.Topology.OfKind(kind)))})
		}
	}
	for _, row := range rows {
		row[1] = cmp.Or(row[1], "unknown")
	}
	return rows
}

// Machine describes a machine.
func (d *Doc) Machine(m host.Machine) { d.Table(MachineFacts(m)) }
