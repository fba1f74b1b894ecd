package video

import (
	"cmp"
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/option"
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

// Sharpen adds to x, strength times, its difference from its [GaussianBlur]: an unsharp mask. It leaves
// alpha alone, and takes [Radius], by default 1, and [Sigma].
func Sharpen[T Pixel](x tensor.Tensor[T], strength float64, opts ...Option) tensor.Tensor[T] {
	return wrap[T](sharpen(node(x), strength, opts))
}

func sharpen(x *graph.Node, strength float64, o options) *graph.Node {
	if bad := cmp.Or(checkImage(x, o, optRadius, optSigma), checkFinite(x, "strength", strength)); bad != nil {
		return bad
	}
	detail := compose.Sub(float(x), gaussian(x, option.Get(o, optRadius, sharpenRadius), o))
	return recoloured(x, compose.Add(float(x), compose.Mul(detail, strength)))
}

const sharpenRadius = 1

func defaultSigma(radius int) float64 { return 0.3*float64(radius-1) + 0.8 }

// gaussian returns the blur of x as float32.
func gaussian(x *graph.Node, radius int, o options) *graph.Node {
	sigma := o.Number(optSigma, defaultSigma(radius))
	if bad := cmp.Or(checkRadius(x, radius), checkPositive(x, "sigma", sigma)); bad != nil {
		return bad
	}
	return smoothed(x, radius, sigma, graph.Reflect)
}

// smoothed returns the mean around each pixel, weighted by a Gaussian.
func smoothed(x *graph.Node, radius int, sigma float64, border graph.Border) *graph.Node {
	if radius == 0 {
		return float(x)
	}
	along := func(axis int) graph.Filter {
		taps := graph.Taps{Outputs: length(x, axis), Count: 2*radius + 1, Step: 1, Offset: -radius, Unit: 1, Border: border}
		return newFilter(sigma, taps, 1, func(_, j int) float64 { return bell(float64(j), sigma) })
	}
	return filtered(x, along(rows), along(columns))
}

func bell(distance, sigma float64) float64 {
	distance /= sigma
	return math.Exp(-distance * distance / 2)
}

// box is [smoothed] with equal weights.
func box(x *graph.Node, radius int, border graph.Border) *graph.Node {
	return smoothed(x, radius, math.Inf(1), border)
}
