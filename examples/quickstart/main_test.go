package main

import (
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

func saved(t *testing.T, table tensor.Any) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.npy")
	require.NoError(t, npy.Save(path, table))
	return []string{path}
}

func TestPreprocess(t *testing.T) {
	one := 3 * math.Tanh(1.0/3)
	table, want := []float32{1, 7, 3, 7}, []float64{-one, 0, one, 0}
	got, err := preprocess(tensor.From(table, 2, 2)).Data()
	require.NoError(t, err)
	require.InDeltaSlice(t, want, got, 1e-5)
	require.InDeltaSlice(t, want, preprocessByHand(table, 2), 1e-5)
}

func TestWeftAgreesWithTheLoop(t *testing.T) {
	for name, args := range map[string][]string{
		"default":  nil,
		"integers": saved(t, tensor.From([]int64{1, 20, 3, 50, 8, 10}, 3, 2)),
		"column":   saved(t, tensor.From([]float64{1, 2, 4}, 3)),
		"missing":  saved(t, tensor.From([]float64{1, math.NaN(), 2, 3}, 2, 2)),
	} {
		var out strings.Builder
		require.NoError(t, run(args, &out), name)
		for _, part := range []string{"Plan:", "Result:", "plain Go loop"} {
			require.Contains(t, out.String(), part, name)
		}
		words := strings.Fields(out.String())
		difference, err := strconv.ParseFloat(words[len(words)-1], 64)
		require.NoError(t, err, name)
		require.Less(t, difference, 1e-4, name)
	}
}

func TestBadTables(t *testing.T) {
	require.ErrorContains(t, run([]string{"missing.npy"}, io.Discard), "missing.npy")
	require.ErrorContains(t, run([]string{"--help"}, io.Discard), "usage")
	require.ErrorContains(t, run(saved(t, tensor.Zeros[float32](2, 2, 2)), io.Discard), "(2, 2, 2)")
	require.ErrorContains(t, run(saved(t, tensor.Zeros[float32](3, 0)), io.Discard), "(3, 0)")
}
