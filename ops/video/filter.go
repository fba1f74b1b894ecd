package video

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/ops/internal/tables"
)

// vector returns a few constants as a float32 tensor with one axis.
func vector(values ...float64) *graph.Node {
	return reshapeLast(tables.Of(values, 1, len(values), func(_ int, row []float64) { copy(row, values) }), 2, len(values))
}

// newFilter returns the filter in which output i gives input j a share in proportion to weight(i, j). The
// shares repeat after period outputs. The key must tell weight from any other.
func newFilter(key any, taps graph.Taps, period int, weight func(i, j int) float64) graph.Filter {
	return graph.Filter{Taps: taps, Weights: tables.Of([]any{key, taps}, period, taps.Count, func(i int, row []float64) {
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
	share := func(_ int, row []float64) {
		for tap := range row {
			row[tap] = 1 / float64(len(row))
		}
	}
	return graph.Filter{Taps: taps, Weights: tables.Of("even", 1, taps.Count, share)}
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

// reframed is [rectangle] for one that may reach beyond the image. Unlike a pad it is stored, so that what
// reads it needs no masks.
func reframed(x *graph.Node, left, top, width, height int, border graph.Border) *graph.Node {
	along := func(start, n int) graph.Filter {
		return evenFilter(graph.Taps{Outputs: n, Count: 1, Step: 1, Offset: start, Unit: 1, Border: border})
	}
	return graph.Cast(filtered(x, along(top, height), along(left, width)), x.DType())
}
