package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/bench/internal/protocol"
)

// The libraries share no code, so where they agree they are doing the same work.
func TestPeersAgree(t *testing.T) {
	in := func(shape ...int) protocol.Input { return protocol.Input{Shape: shape, Deviation: 1} }
	line, table, swapped := in(7), in(5, 7), in(3, 7)
	swapped.Transposed = true
	for _, w := range []protocol.Workload{
		{Kind: "tiny", Inputs: []protocol.Input{line, line}},
		{Kind: "chain", Inputs: []protocol.Input{line, line, line, line}},
		{Kind: "chain_sum", Inputs: []protocol.Input{line, line, line, line}},
		{Kind: "transpose", Inputs: []protocol.Input{table}},
		{Kind: "sum", Inputs: []protocol.Input{table}},
		{Kind: "softmax", Inputs: []protocol.Input{table}, Axis: 1},
		{Kind: "layer_norm", Inputs: []protocol.Input{table}, Axis: 1},
		{Kind: "standardize", Inputs: []protocol.Input{table}},
		{Kind: "add_layer_norm", Inputs: []protocol.Input{table, table, line, line}},
		{Kind: "matmul", Inputs: []protocol.Input{table, swapped}},
		{Kind: "matmul", Inputs: []protocol.Input{in(2, 3, 4), in(2, 4, 5)}},
	} {
		t.Run(w.Kind, func(t *testing.T) {
			w.DType = "float32"
			var results [][]float32
			for _, load := range peers {
				c := load(w, makeInputs(w))
				if c == nil {
					continue
				}
				c(nil) // a call must leave its inputs as they were
				c(func(flat any) {
					if scalar, ok := flat.(float32); ok {
						flat = []float32{scalar}
					}
					results = append(results, slices.Clone(flat.([]float32)))
				})
			}
			require.Greater(t, len(results), 1)
			for _, other := range results[1:] {
				require.InDeltaSlice(t, results[0], other, 1e-5)
			}
		})
	}
}
