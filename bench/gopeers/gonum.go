package main

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/weft/weft/bench/internal/protocol"
)

// loadGonum does matrix products, which is all that gonum has for float32.
func loadGonum(w protocol.Workload, inputs []any) call {
	var library gonum.Implementation
	switch {
	case w.Kind != "matmul":
		return nil
	case w.DType == "float64":
		return products(w, inputs, library.Dgemm)
	}
	return products(w, inputs, library.Sgemm)
}

func products[T float32 | float64](
	w protocol.Workload, inputs []any,
	gemm func(ta, tb blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int),
) call {
	matrix := func(in protocol.Input) (t blas.Transpose, rows, columns, stride int) {
		rows, columns = in.Shape[len(in.Shape)-2], in.Shape[len(in.Shape)-1]
		if in.Transposed {
			return blas.Trans, columns, rows, columns
		}
		return blas.NoTrans, rows, columns, columns
	}
	ta, m, k, lda := matrix(w.Inputs[0])
	tb, _, n, ldb := matrix(w.Inputs[1])
	a, b := inputs[0].([]T), inputs[1].([]T)
	batch := len(a) / (m * k)
	c := make([]T, batch*m*n)
	return func(read func(any)) {
		for i := range batch {
			gemm(ta, tb, m, n, k, 1, a[i*m*k:], lda, b[i*k*n:], ldb, 0, c[i*m*n:], n)
		}
		if read != nil {
			read(c)
		}
	}
}
