// Package source passes the library's source from the root package, which embeds it, to the one that
// uses it, so that the root package need export nothing.
package source

import "io/fs"

// Library is set by importing the root package.
var Library fs.FS
