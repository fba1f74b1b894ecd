package main

var elementSizes = map[string]int{"uint8": 1, "float16": 2, "float32": 4, "float64": 8}

// inputBytes returns the bytes that the workload must read.
func inputBytes(w workload) int {
	elements := 0
	for _, in := range w.Inputs {
		elements += in.Size()
	}
	return elements * elementSizes[w.DType]
}

// operations returns the multiplications and additions of the workload's matrix products. The
// arithmetic of the other kinds counts as free.
func operations(w workload) float64 {
	switch w.Kind {
	case "matmul", "linear_gelu":
		b := w.Inputs[1]
		columns := b.Shape[len(b.Shape)-1]
		if b.Transposed {
			columns = b.Shape[len(b.Shape)-2]
		}
		return 2 * float64(w.Inputs[0].Size()) * float64(columns)
	case "conv":
		image := w.Inputs[0].Shape
		pixels := image[0] * ((image[1]-1)/w.Stride + 1) * ((image[2]-1)/w.Stride + 1)
		return 2 * float64(pixels) * float64(w.Inputs[1].Size())
	case "attention":
		queries, keys := w.Inputs[0], float64(w.Inputs[1].Shape[2])
		if w.Causal { // with as many queries as keys
			keys = (keys + 1) / 2
		}
		return 4 * float64(queries.Size()) * keys
	}
	return 0
}
