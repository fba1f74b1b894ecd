// Package custom runs a program's own kernels.
package custom

import (
	"errors"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/tensor"
)

// Kernel is a program's own kernel.
type Kernel struct{}

// Source names a file that a kernel was generated from.
type Source struct {
	File    string   // its base name
	Digests []string // of the declarations that the kernel uses, from internal/fingerprint
}

// Load returns the kernel whose binary form is ir.
func Load(ir string, sources ...Source) *Kernel { return &Kernel{} }

// Launch queues the kernel.
func (k *Kernel) Launch(q *backends.Queue, grid backends.Grid, args []any, opts ...Option) (*backends.Event, error) {
	return nil, errors.ErrUnsupported
}

// Apply returns the new value of each slice that the kernel writes.
func (k *Kernel) Apply(grid backends.Grid, args []any, opts ...Option) []tensor.Any {
	return make([]tensor.Any, len(args))
}
