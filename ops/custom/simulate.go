package custom

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/command"
	"github.com/weft/weft/internal/spmd"
	"github.com/weft/weft/internal/userkernel"
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/tensor"
)

// Simulate runs f as plain Go for each thread of a grid, so that the debugger and the race detector work on
// it. A bad index is [tensor.ErrIndex], and ends its block.
func Simulate(grid backends.Grid, f func(kernels.Thread), opts ...Option) error {
	o := merge(opts)
	groups, threads, err := userkernel.Axes(command.Grid(grid), false)
	switch {
	case err != nil:
	case f == nil:
		err = errors.New("the function is nil")
	case len(o.after) > 0:
		err = errors.New("the option After is for Launch alone")
	}
	if err != nil {
		return fmt.Errorf("%w: %w", backends.ErrArgument, err)
	}
	err = spmd.Run(groups, threads, cmp.Or(o.subgroup, 32), func(t *spmd.Thread) { f(kernels.Thread(t.Handle())) })
	if errors.Is(err, spmd.ErrIndex) {
		return indexError{err}
	}
	return err
}

// indexError makes a plain run's bad index the same kind of error as a device's.
type indexError struct{ error }

func (e indexError) Unwrap() []error { return []error{e.error, tensor.ErrIndex} }
