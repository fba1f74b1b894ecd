package audio

// matrix is prepared on the host, by rows.
type matrix [][]float64

func newMatrix(rows, columns int, element func(i, j int) float64) matrix {
	m, values := make(matrix, rows), make([]float64, rows*columns)
	for i := range m {
		m[i] = values[i*columns:][:columns]
		for j := range columns {
			m[i][j] = element(i, j)
		}
	}
	return m
}

func diagonal(n int, value float64) matrix {
	return newMatrix(n, n, func(i, j int) float64 {
		if i == j {
			return value
		}
		return 0
	})
}

func (m matrix) times(n matrix) matrix {
	return newMatrix(len(m), len(n[0]), func(i, j int) (sum float64) {
		for k, v := range m[i] {
			sum += v * n[k][j]
		}
		return sum
	})
}
