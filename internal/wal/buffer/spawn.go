package buffer

// spawn is in a file of its own for the explorer to replace.
func spawn(f func()) { go f() }
