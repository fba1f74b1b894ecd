package ops

import (
	"fmt"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/option"
)

// slides reads Stride, Dilation and Padding for so many spatial axes.
func slides(o options, axes int, defaultStride ...int) ([]compose.Slide, error) {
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
	slides := make([]compose.Slide, axes)
	for i := range slides {
		slides[i] = compose.Slide{Stride: stride[i], Dilation: dilation[i], Before: padding[i], After: padding[axes+i]}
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
	case slices.Min(values) < least || slices.Max(values) > compose.LongestStep:
		return nil, fmt.Errorf("%w: %s is %v, and must be from %d to %d", graph.ErrArgument, name, values, least, compose.LongestStep)
	}
	return slices.Repeat(values, counts[len(counts)-1]/len(values)), nil
}
