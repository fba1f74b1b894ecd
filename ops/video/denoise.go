package video

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/option"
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
	width, height := length(x, columns)+2*radius, length(x, rows)+2*radius
	return surroundings{reframed(x, -radius, -radius, width, height, border), radius}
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
	likeness := func(distance *graph.Node) *graph.Node {
		return compose.Exp(compose.Mul(compose.Mul(distance, distance), max(-0.5/(sigmaColor*sigmaColor), -math.MaxFloat32)))
	}
	apart := func(a, b *graph.Node) *graph.Node { return compose.Abs(compose.Sub(float(a), float(b))) }
	centre := s.neighbour(0, 0)

	if s.radius > widestUnrolled {
		all, axes := s.squares()
		side := 2*s.radius + 1
		disc := tables.Of([]any{"disc", sigma}, side, side, func(y int, row []float64) {
			for x := range row {
				row[x] = nearness(x-s.radius, y-s.radius)
			}
		})
		// A kernel reduces over one set of axes, so the channels are added one by one.
		distance := apart(spread(all, 0), spread(centre, 0))
		for c := 1; c < min(length(all, channels), 3); c++ {
			distance = compose.Add(distance, apart(spread(all, c), spread(centre, c)))
		}
		weights := compose.Mul(likeness(distance), compose.Unsqueeze(disc, compose.AllAxes(len(all.Shape()))[2:]...))
		sum := graph.Reduce(graph.OpSum, compose.Mul(weights, float(all)), axes)
		return compose.Squeeze(compose.Div(sum, graph.Reduce(graph.OpSum, weights, axes)), axes...)
	}
	sum, total := float(centre), number(1)
	for dy := -s.radius; dy <= s.radius; dy++ {
		for dx := -s.radius; dx <= s.radius; dx++ {
			if other, near := s.neighbour(dx, dy), nearness(dx, dy); near > 0 && dx|dy != 0 {
				weight := compose.Mul(likeness(sumOfColours(apart(other, centre))), near)
				sum, total = compose.Add(sum, compose.Mul(weight, float(other))), compose.Add(total, weight)
			}
		}
	}
	return compose.Div(sum, total)
}

// sumOfColours adds up the channels of a float32 image, but for alpha.
func sumOfColours(x *graph.Node) *graph.Node {
	if hasAlpha(x) {
		x = withAlpha(x, number(0))
	}
	return graph.Reduce(graph.OpSum, x, []int{channels})
}

func (s surroundings) median() *graph.Node {
	if s.radius > widestUnrolled {
		return s.medianByBits()
	}
	// Each row is sorted, and merged into the values that may still be the median. So few are needed at
	// once, which keeps the network in one kernel.
	var candidates []*graph.Node
	side := 2*s.radius + 1
	rank, unseen := side*side/2, side*side
	for dy := -s.radius; dy <= s.radius; dy++ {
		var row []*graph.Node
		for dx := -s.radius; dx <= s.radius; dx++ {
			row = append(row, s.neighbour(dx, dy))
		}
		candidates, unseen = merged(candidates, sorted(row)), unseen-side
		tooLow := max(rank-unseen, 0)
		candidates, rank = candidates[tooLow:min(rank+1, len(candidates))], rank-tooLow
	}
	return candidates[0]
}

func sorted(values []*graph.Node) []*graph.Node {
	if len(values) == 1 {
		return values
	}
	return merged(sorted(values[:len(values)/2]), sorted(values[len(values)/2:]))
}

// merged is Batcher's odd-even merge of two sorted lists. What no result depends on is never computed.
func merged(a, b []*graph.Node) []*graph.Node {
	switch {
	case len(a) == 0 || len(b) == 0:
		return slices.Concat(a, b)
	case len(a) == 1 && len(b) == 1:
		return []*graph.Node{lesser(a[0], b[0]), greater(a[0], b[0])}
	}
	var halves [2][2][]*graph.Node
	for list, values := range [][]*graph.Node{a, b} {
		for i, v := range values {
			halves[i%2][list] = append(halves[i%2][list], v)
		}
	}
	even, odd := merged(halves[0][0], halves[0][1]), merged(halves[1][0], halves[1][1])
	all, pairs := even[:1:1], min(len(even)-1, len(odd))
	for i := range pairs {
		all = append(all, lesser(odd[i], even[i+1]), greater(odd[i], even[i+1]))
	}
	return slices.Concat(all, odd[pairs:], even[pairs+1:])
}

// medianByBits finds the median one bit at a time, the highest first: it is the greatest value that no
// more than half of the neighbours lie below. Unlike a sort, this stores no copy of each square.
func (s surroundings) medianByBits() *graph.Node {
	all, axes := s.squares()
	keys, half := all, 2*s.radius*(s.radius+1)
	if all.DType().IsFloat() {
		keys, _ = surroundings{compose.SortKey(s.image), s.radius}.squares()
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
