package gobuild

import (
	"cmp"
	"debug/elf"
	"debug/gosym"
	"errors"
	"slices"
)

// LineTable reads the table that Go's runtime uses from the plain binary, which has it even though it was linked with -w.
func (p *Package) LineTable() (*gosym.Table, error) {
	file, err := elf.Open(p.Binary(Plain))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	text, section := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "runtime.text" }), file.Section(".gopclntab")
	if text < 0 || section == nil {
		return nil, cmp.Or(err, errors.New("the binary has no table of lines"))
	}
	data, err := section.Data()
	if err != nil {
		return nil, err
	}
	return gosym.NewTable(nil, gosym.NewLineTable(data, symbols[text].Value))
}
