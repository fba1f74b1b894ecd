// Package tables makes the constants that ops compute on the host, such as a filter's weights.
package tables

import (
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/cache"
	"github.com/weft/weft/internal/handle"
	"github.com/weft/weft/tensor"
)

// kept spares a stream from computing and uploading the same weights for each piece. Its limit
// counts elements.
var kept = cache.New[*graph.Node](1 << 20)

// Of returns the float32 tensor [height, width] whose rows fill computes. The key must tell it from
// any other.
func Of(key any, height, width int, fill func(i int, row []float64)) *graph.Node {
	const overhead = 256
	id := fmt.Appendf(nil, "%T%v %d %d", key, key, height, width)
	if known, ok := kept.Get(id); ok {
		return known
	}
	values, row := make([]float32, 0, height*width), make([]float64, width)
	for i := range height {
		fill(i, row)
		for _, v := range row {
			values = append(values, float32(v))
		}
	}
	made := handle.NodeOf(tensor.From(values, height, width))
	kept.Put(id, made, len(values)+overhead)
	return made
}
