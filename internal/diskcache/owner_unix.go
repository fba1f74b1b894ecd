//go:build unix

package diskcache

import (
	"io/fs"
	"os"
	"syscall"
)

// ownersOnly reports whether a file is this user's, and writable by no other.
func ownersOnly(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode().Perm()&0o022 == 0
}
