// Package pointers tells whether a type holds anything that the collector follows.
package pointers

import "reflect"

// Find returns the path to t's first pointer of any kind, such as ".names[0]", and its type. That is nil if there is none.
func Find(t reflect.Type) (path string, kind reflect.Type) {
	switch k := t.Kind(); {
	case k <= reflect.Complex128, k == reflect.Array && t.Len() == 0:
		return "", nil
	case k == reflect.Array:
		path, kind = Find(t.Elem())
		return "[0]" + path, kind
	case k == reflect.Struct:
		for f := range t.Fields() {
			if path, kind = Find(f.Type); kind != nil {
				return "." + f.Name + path, kind
			}
		}
		return "", nil
	}
	return "", t
}
