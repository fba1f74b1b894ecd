//go:build !linux

package native

import (
	"fmt"

	"github.com/weft/weft/internal/driver"
)

// Give fails, since only Linux's drivers share by file descriptor.
func Give(uintptr, func(fd uintptr) error) error {
	return fmt.Errorf("%w: sharing by file descriptor needs Linux", driver.ErrUnsupported)
}
