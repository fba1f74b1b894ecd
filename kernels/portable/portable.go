// Package portable holds the kernel templates that every GPU can run. They need workgroups, shared
// memory and barriers, and use subgroup exchanges where a device has them.
package portable

import (
	"errors"

	"github.com/weft/weft/internal/fusion"
)

// Limits is what the templates need to know of a device.
type Limits struct {
	MaxThreads    int // in a workgroup; at least 16
	SharedBytes   int // of a workgroup; at least 4096
	ComputeUnits  int // how many multiprocessors there are to fill
	SubgroupSize  int // a power of two, or 0 if threads can exchange values only through shared memory
	MaxWorkgroups int // in a launch
}

// Lower adds the launches that compute g on a device with the given limits.
func Lower(g *fusion.Group, l *fusion.Lowering, limits Limits) error {
	return errors.ErrUnsupported
}
