//go:build !linux

package touch

func notify([]string) func() (opened []string, ok bool) {
	return func() ([]string, bool) { return nil, false }
}
