package video

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

// GaussianBlur blurs all channels of x alike, over 2·radius+1 pixels each way, and reflects at the
// borders. It takes [Sigma], by default 0.3·(radius−1)+0.8 as in OpenCV. A radius of 0 changes nothing.
func GaussianBlur[T Pixel](x tensor.Tensor[T], radius int, opts ...Option) tensor.Tensor[T] {
	return wrap[T](gaussianBlur(node(x), radius, opts))
}

func gaussianBlur(x *graph.Node, radius int, o options) *graph.Node {
	if bad := checkImage(x, o, optSigma); bad != nil {
		return bad
	}
	return rounded(gaussian(x, radius, o), x.DType())
}

// gaussian returns the blur of x as float32.
func gaussian(x *graph.Node, radius int, o options) *graph.Node {
	sigma := o.Number(optSigma, 0.3*float64(radius-1)+0.8)
	switch {
	case radius < 0 || radius > longestSide:
		return badArgument(x, "the radius is %d, and must be from 0 to %d", radius, longestSide)
	case !positive(sigma):
		return badArgument(x, "sigma is %v, and must be positive", sigma)
	}
	return smoothed(x, radius, sigma, graph.Reflect)
}

// smoothed returns the mean around each pixel, weighted by a Gaussian. An infinite sigma weighs all alike.
func smoothed(x *graph.Node, radius int, sigma float64, border graph.Border) *graph.Node {
	if radius == 0 {
		return float(x)
	}
	along := func(axis int) graph.Filter {
		taps := graph.Taps{Outputs: length(x, axis), Count: 2*radius + 1, Step: 1, Offset: -radius, Unit: 1, Border: border}
		return newFilter(sigma, taps, 1, func(_, j int) float64 {
			distance := float64(j) / sigma
			return math.Exp(-distance * distance / 2)
		})
	}
	return filtered(x, along(rows), along(columns))
}

func positive(v float64) bool { return 0 < v && v <= math.MaxFloat32 }
