package audio

import (
	"encoding/binary"
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/cache"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/scheduler"
)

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

// tabulate returns a float32 matrix that is uploaded to a device only once.
func tabulate(rows, columns int, element func(i, j int) float64) *graph.Node {
	const negligible = 0x1p-100 // dropping these keeps subnormals, which are slow, out of the products
	values := make([]float32, rows*columns)
	for i := range values {
		if v := element(i/columns, i%columns); math.Abs(v) > negligible {
			values[i] = float32(v)
		}
	}
	return scheduler.Host(dtype.Float32, graph.Shape{rows, columns}, dtype.Bytes(values), false)
}

// keptBytes is the size of a generation of [kept].
const keptBytes = 32 << 20

var kept = cache.New[[]*graph.Node](keptBytes)

// tablesFor returns the tables of a kind and some settings, and builds them unless a recent call has.
func tablesFor(kind string, settings []float64, build func() []*graph.Node) []*graph.Node {
	const overhead = 32 << 10 // so that at most a few thousand entries are kept
	key := []byte(kind)
	for _, v := range settings {
		key = binary.LittleEndian.AppendUint64(key, math.Float64bits(v))
	}
	tables, ok := kept.Get(key)
	if !ok {
		tables = build()
		bytes := overhead
		for _, t := range tables {
			bytes += t.Bytes()
		}
		kept.Put(key, tables, bytes)
	}
	return tables
}

// span returns n elements of x from start on, along an axis.
func span(x *graph.Node, axis, start, n int) *graph.Node {
	return graph.Narrow(x, axis, graph.Range{Start: start, Len: n, Step: 1})
}
