package native

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/driver"
)

// Give hands a copy of a file descriptor to an import that owns it if it succeeds, so that fd stays the caller's.
func Give(fd uintptr, take func(fd uintptr) error) error {
	duplicate, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("%w: file descriptor %d: %w", driver.ErrArgument, fd, err)
	}
	if err = take(uintptr(duplicate)); err != nil {
		_ = unix.Close(duplicate) // nothing was written to it
	}
	return err
}
