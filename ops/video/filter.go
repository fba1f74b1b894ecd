package video

import (
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/cache"
	"github.com/weft/weft/tensor"
)

// tables spares a stream of frames from computing and uploading the same weights for each. Its limit
// counts elements.
var tables = cache.New[*graph.Node](1 << 20)

// table returns the float32 tensor [height, width] whose rows fill computes. The key must tell it from
// any other.
func table(key any, height, width int, fill func(i int, row []float64)) *graph.Node {
	const overhead = 256
	id := fmt.Appendf(nil, "%T%v %d %d", key, key, height, width)
	if known, ok := tables.Get(id); ok {
		return known
	}
	values, row := make([]float32, 0, height*width), make([]float64, width)
	for i := range height {
		fill(i, row)
		for _, v := range row {
			values = append(values, float32(v))
		}
	}
	made := node(tensor.From(values, height, width))
	tables.Put(id, made, len(values)+overhead)
	return made
}

// vector returns a few constants as a float32 tensor with one axis.
func vector(values ...float64) *graph.Node {
	return reshapeLast(table(values, 1, len(values), func(_ int, row []float64) { copy(row, values) }), 2, len(values))
}

// newFilter returns the filter in which output i gives input j a share in proportion to weight(i, j). The
// shares repeat after period outputs. The key must tell weight from any other.
func newFilter(key any, taps graph.Taps, period int, weight func(i, j int) float64) graph.Filter {
	return graph.Filter{Taps: taps, Weights: table([]any{key, taps}, period, taps.Count, func(i int, row []float64) {
		var sum float64
		for tap := range row {
			row[tap] = weight(i, taps.First(i)+tap)
			sum += row[tap]
		}
		for tap := range row {
			row[tap] /= sum
		}
	})}
}

// evenFilter returns the filter whose taps all have the same share.
func evenFilter(taps graph.Taps) graph.Filter {
	return newFilter("even", taps, 1, func(_, _ int) float64 { return 1 })
}

// filtered returns an image or a batch, as float32, after two filters.
func filtered(x *graph.Node, down, across graph.Filter) *graph.Node {
	if len(x.Shape()) != 3 {
		return graph.Resample(float(x), down, across)
	}
	y := filtered(graph.Reshape(x, append([]int{1}, x.Shape()...)), down, across)
	if y.Err() != nil {
		return y
	}
	return graph.Reshape(y, y.Shape()[1:])
}
