// Package nocopy lets go vet report a copied value.
package nocopy

// Marker takes no space as a first field, and looks like a lock to go vet.
type Marker struct{}

// Lock does nothing.
func (*Marker) Lock() {}

// Unlock does nothing.
func (*Marker) Unlock() {}
