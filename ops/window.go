package ops

import (
	"fmt"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/option"
)

// slide says how a filter or a pooling window moves along one spatial axis.
type slide struct{ stride, dilation, before, after int }

// longestStep bounds the settings of a window, which keeps their products from overflowing.
const longestStep = 1 << 24

// slides reads Stride, Dilation and Padding for so many spatial axes.
func slides(o options, axes int, defaultStride ...int) ([]slide, error) {
	stride, err := perAxis(optStride, o.Ints(optStride, defaultStride...), 1, axes)
	if err != nil {
		return nil, err
	}
	dilation, err := perAxis(optDilation, o.Ints(optDilation, 1), 1, axes)
	if err != nil {
		return nil, err
	}
	padding, err := perAxis(optPadding, o.Ints(optPadding, 0), 0, axes, 2*axes)
	if err != nil {
		return nil, err
	}
	slides := make([]slide, axes)
	for i := range slides {
		slides[i] = slide{stride[i], dilation[i], padding[i], padding[axes+i]}
	}
	return slides, nil
}

// perAxis checks the values of a setting, which number 1 or one of counts, and repeats them to the
// last of counts.
func perAxis(name option.Name, values []int, least int, counts ...int) ([]int, error) {
	counts = slices.Compact(append([]int{1}, counts...))
	switch {
	case !slices.Contains(counts, len(values)):
		return nil, fmt.Errorf("%w: %s has %d values, and takes one of %v", graph.ErrArgument, name, len(values), counts)
	case slices.Min(values) < least || slices.Max(values) > longestStep:
		return nil, fmt.Errorf("%w: %s is %v, and must be from %d to %d", graph.ErrArgument, name, values, least, longestStep)
	}
	return slices.Repeat(values, counts[len(counts)-1]/len(values)), nil
}

// shortfall returns what must be added to n to reach a multiple of step.
func shortfall(n, step int) int { return (step - n%step) % step }
