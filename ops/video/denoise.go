package video

import (
	"cmp"
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/ops/internal/option"
	"github.com/weft/weft/ops/internal/tables"
	"github.com/weft/weft/tensor"
)

type denoiser int

const (
	bilateralMean denoiser = iota
	channelMedian
	boxMean
)

const (
	denoiseRadius     = 2
	denoiseSigma      = 2
	denoiseSigmaColor = 0.1
)

// Denoise moves x towards a smoothed copy, all the way at a strength of 1, and leaves alpha alone. It takes
// [Bilateral], [Median] or [Box], which match OpenCV's filters, and [Radius], by default 2. Bilateral also uses
// [Sigma], by default 2, and [SigmaColor], by default 0.1.
func Denoise[T Pixel](x tensor.Tensor[T], strength float64, opts ...Option) tensor.Tensor[T] {
	return wrap[T](denoise(node(x), strength, opts))
}

func denoise(x *graph.Node, strength float64, o options) *graph.Node {
	radius := option.Get(o, optRadius, denoiseRadius)
	sigma, sigmaColor := o.Number(optSigma, denoiseSigma), o.Number(optSigmaColor, denoiseSigmaColor)
	if bad := cmp.Or(
		checkImage(x, o, optDenoiser, optRadius, optSigma, optSigmaColor), checkRange(x, "strength", strength, 0, 1),
		checkRadius(x, radius), checkPositive(x, "sigma of space", sigma), checkPositive(x, "sigma of colour", sigmaColor),
	); bad != nil {
		return bad
	}
	if radius == 0 {
		return x
	}
	var smooth *graph.Node
	switch option.Get(o, optDenoiser, bilateralMean) {
	case bilateralMean:
		smooth = surround(x, radius, graph.Reflect).bilateral(sigma, sigmaColor*white(x.DType()))
	case channelMedian:
		smooth = float(surround(x, radius, graph.Replicate).median())
	case boxMean:
		smooth = box(x, radius, graph.Reflect)
	}
	if strength < 1 { // or an infinite speck, which a median removes, would come back as NaN
		smooth = lerp(float(x), smooth, number(strength))
	}
	return recoloured(x, smooth)
}

// widestUnrolled is the greatest radius at which a view for each neighbour fits in a kernel or two. Beyond it
// the neighbours lie along two more axes, and are reduced.
const widestUnrolled = 2

// surroundings is an image with a border around it.
type surroundings struct {
	image  *graph.Node
	radius int
}

func surround(x *graph.Node, radius int, border graph.Border) surroundings {
	along := func(axis int) graph.Filter {
		return evenFilter(graph.Taps{Outputs: length(x, axis) + 2*radius, Count: 1, Step: 1, Offset: -radius, Unit: 1, Border: border})
	}
	return surroundings{graph.Cast(filtered(x, along(rows), along(columns)), x.DType()), radius}
}

// neighbour returns the image in which each pixel is the one dx to its right and dy below it.
func (s surroundings) neighbour(dx, dy int) *graph.Node {
	return rectangle(s.image, s.radius+dx, s.radius+dy, length(s.image, columns)-2*s.radius, length(s.image, rows)-2*s.radius)
}

// squares returns all the neighbours as [2·radius+1, 2·radius+1, …], and those two axes.
func (s surroundings) squares() (all *graph.Node, axes []int) {
	side := 2*s.radius + 1
	all = graph.Unfold(graph.Unfold(s.image, rows, side, 1, 1), columns, side, 1, 1)
	if len(s.image.Shape()) == 3 {
		return graph.Permute(all, []int{1, 3, 0, 2, 4}), []int{0, 1}
	}
	return graph.Permute(all, []int{2, 4, 0, 1, 3, 5}), []int{0, 1}
}

func (s surroundings) bilateral(sigma, sigmaColor float64) *graph.Node {
	nearness := func(dx, dy int) float64 {
		if dx*dx+dy*dy > s.radius*s.radius {
			return 0
		}
		return bell(math.Hypot(float64(dx), float64(dy)), sigma)
	}
	centre := s.neighbour(0, 0)
	likeness := func(other *graph.Node) *graph.Node {
		apart := func(c int) *graph.Node {
			return compose.Abs(compose.Sub(float(spread(other, c)), float(spread(centre, c))))
		}
		distance := apart(0)
		if length(centre, channels) > 1 {
			distance = compose.Add(compose.Add(distance, apart(1)), apart(2))
		}
		return compose.Exp(compose.Mul(compose.Mul(distance, distance), max(-0.5/(sigmaColor*sigmaColor), -math.MaxFloat32)))
	}

	if s.radius > widestUnrolled {
		all, axes := s.squares()
		side := 2*s.radius + 1
		disc := tables.Of([]any{"disc", sigma}, side, side, func(y int, row []float64) {
			for x := range row {
				row[x] = nearness(x-s.radius, y-s.radius)
			}
		})
		weights := compose.Mul(likeness(all), compose.Unsqueeze(disc, compose.AllAxes(len(all.Shape()))[2:]...))
		sum := graph.Reduce(graph.OpSum, compose.Mul(weights, float(all)), axes)
		return compose.Squeeze(compose.Div(sum, graph.Reduce(graph.OpSum, weights, axes)), axes...)
	}
	sum, total := float(centre), number(1)
	for dy := -s.radius; dy <= s.radius; dy++ {
		for dx := -s.radius; dx <= s.radius; dx++ {
			if other, near := s.neighbour(dx, dy), nearness(dx, dy); near > 0 && dx|dy != 0 {
				weight := compose.Mul(likeness(other), near)
				sum, total = compose.Add(sum, compose.Mul(weight, float(other))), compose.Add(total, weight)
			}
		}
	}
	return compose.Div(sum, total)
}

func (s surroundings) median() *graph.Node {
	if s.radius > widestUnrolled {
		return s.medianByBits()
	}
	var values []*graph.Node
	for dy := -s.radius; dy <= s.radius; dy++ {
		for dx := -s.radius; dx <= s.radius; dx++ {
			values = append(values, s.neighbour(dx, dy))
		}
	}
	// Batcher's odd-even merge sort. What the middle value does not depend on is never computed.
	n := len(values)
	for run := 1; run < n; run *= 2 {
		for gap := run; gap > 0; gap /= 2 {
			for i := gap % run; i+gap < n; i++ {
				if j := i + gap; (i-gap%run)/gap%2 == 0 && i/(2*run) == j/(2*run) {
					values[i], values[j] = lesser(values[i], values[j]), greater(values[i], values[j])
				}
			}
		}
	}
	return values[n/2]
}

// medianByBits finds the median one bit at a time, the highest first: it is the greatest value that no
// more than half of the neighbours lie below. Unlike a sort, this stores no copy of each square.
func (s surroundings) medianByBits() *graph.Node {
	all, axes := s.squares()
	keys, half := all, 2*s.radius*(s.radius+1)
	if all.DType().IsFloat() {
		keys = compose.SortKey(all)
	}
	found := graph.Full(keys.DType(), 0, nil)
	for bit := 8*keys.DType().Size() - 1; bit >= 0; bit-- {
		trial := compose.Add(found, math.Ldexp(1, bit))
		below := graph.Reduce(graph.OpSum, graph.Cast(compose.Lt(keys, trial), dtype.Int32), axes)
		found = graph.Select(compose.Lt(below, half+1), trial, found)
	}
	if all.DType().IsFloat() {
		found = graph.Reduce(graph.OpReduceMin, graph.Select(compose.Lt(keys, found), number(math.Inf(1)), all), axes)
	}
	return compose.Squeeze(found, axes...)
}
