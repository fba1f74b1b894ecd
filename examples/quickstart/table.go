package main

import (
	"fmt"

	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

// loadTable returns the table that the arguments name, as float32, or else one whose columns have
// the means 0, 10, …, 150.
func loadTable(args []string) (table tensor.Tensor[float32], err error) {
	if len(args) == 0 {
		return tensor.Normal[float32](tensor.NewRand(1), 100_000, 16).Add(tensor.Arange[float32](0, 160, 10)), nil
	}
	file, err := npy.Load(args[0])
	if err != nil {
		return table, err
	}
	if table = tensor.Cast[float32](file); table.Rank() == 1 {
		table = table.Unsqueeze(1)
	}
	if table.Rank() != 2 || table.Size() == 0 {
		return table, fmt.Errorf("%s has the shape %v, but a table needs rows and columns", args[0], file.Shape())
	}
	return table, nil
}
