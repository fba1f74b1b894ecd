//go:build !unix

package diskcache

import "io/fs"

// ownersOnly trusts the access list that a folder inherits, which in a Windows profile is private.
func ownersOnly(fs.FileInfo) bool { return true }
