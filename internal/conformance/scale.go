package conformance

import (
	"math"

	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// scaleCases has the inputs that are large, and the graphs that are long or many.
func scaleCases() []Case {
	bothWays := func(name string, run func(c *checker)) Case {
		return large(newCase("scale/"+name, func(c *checker) {
			run(c)
			with(debug.NoFuse, func() { run(c) })
		}))
	}
	return []Case{
		bothWays("long sums", checkLongSums),
		bothWays("standardising a table", checkStandardising),
		bothWays("many rows", func(c *checker) {
			c.divided(ops.Softmax(on(c, make([]float32, 140000), 70000, 2)), 0.5)
			threes := ops.Conv2D(c.filled(1, 1, 1, 1, 100000), c.filled(1, 1, 1, 1, 3))
			c.equal(threes, 3)
			c.hasShape(threes, 1, 1, 1, 99998)
		}),
		large(newCase("scale/more than 2^31 points", func(c *checker) {
			before := c.stats().AllocatedBytes
			c.equal(ops.Sum(tensor.Cast[int64](on(c, []uint8{1}).Broadcast(46341, 46341))), 2147488281)
			if allocated := c.stats().AllocatedBytes - before; allocated > 1000 {
				c.failf("allocated %d bytes", allocated)
			}
			c.fails(tensor.Zeros[uint8](math.MaxInt32, math.MaxInt32, 4).To(c.device), tensor.ErrShape)
		})),
		bothWays("long graphs", checkLongGraphs),
		bothWays("many buffers", func(c *checker) {
			sum := on(c, []float32{0})
			for i := 1; i < 1000; i++ {
				sum = sum.Add(on(c, []float32{float32(i)}))
			}
			c.equal(sum, 499500)
		}),
		large(newCase("scale/few compilations", checkCompilations)),
	}
}

// filled returns a tensor that is stored on the device.
func (c *checker) filled(v float64, shape ...int) floats {
	x := tensor.Full[float32](v, shape...).To(c.device)
	if _, err := x.View(); err != nil {
		c.failf("filling: %w", err)
	}
	return x
}

func checkLongSums(c *checker) {
	c.equal(ops.Sum(c.filled(1, 20_000_000)), 20_000_000)
	tenths, tenth := c.filled(0.1, 1<<22), float64(float32(0.1))
	c.near(ops.Sum(tenths), relative(1e-6), tenth*(1<<22))
	for _, columns := range []int{2, 16, 256} {
		c.near(ops.Sum(tenths.Reshape(-1, columns), ops.Axes(0)), relative(1e-6), tenth*(1<<22)/float64(columns))
		c.near(ops.Sum(tenths.Reshape(columns, -1), ops.Axes(1)), relative(1e-6), tenth*(1<<22)/float64(columns))
	}
}

func checkStandardising(c *checker) {
	const rows, columns = 1 << 20, 16
	table := make([]float32, rows*columns)
	var mean, variance [columns]float64
	for i := range table {
		table[i] = float32(float64(i%columns*10) + c.NormFloat64())
		mean[i%columns] += float64(table[i]) / rows
	}
	for i, v := range table {
		d := float64(v) - mean[i%columns]
		variance[i%columns] += d * d / rows
	}
	x := on(c, table, rows, columns)
	got, err := x.Sub(ops.Mean(x, ops.Axes(0))).Div(ops.Std(x, ops.Axes(0))).View()
	if err != nil {
		c.failf("standardising: %w", err)
	}
	for i, v := range got {
		if want := (float64(table[i]) - mean[i%columns]) / math.Sqrt(variance[i%columns]); !(math.Abs(float64(v)-want) <= 1e-4) {
			c.failf("element %d is %v, want %v", i, v, want)
			return
		}
	}
}

func checkLongGraphs(c *checker) {
	x := on(c, []float32{0})
	for range 100_000 {
		x = x.AddScalar(1)
	}
	c.equal(x, 100_000)
	y := on(c, []float32{1})
	for range 60 {
		y = y.Add(y)
	}
	c.equal(y, 1<<60)
}

func checkCompilations(c *checker) {
	x, source := c.filled(1, 1000), tensor.NewRand(1)
	atMost := func(limit int64, what string, run func(i int)) {
		before := c.stats().Compiled
		for i := 1; i <= 1000; i++ {
			run(i)
		}
		if compiled := c.stats().Compiled - before; compiled > limit {
			c.failf("1000 %s compiled %d kernels, more than %d", what, compiled, limit)
		}
	}
	atMost(2, "scalars", func(i int) { c.equal(x.MulScalar(float64(i)), float64(i)) })
	atMost(2, "draws", func(int) { c.near(x.Mul(tensor.Uniform[float32](source, 1000)), absolute(0.5), 0.5) })
	atMost(36, "lengths", func(n int) {
		y := as[float32](c.array(dtype.Float32, tensor.Shape{n}, func(int) uint64 { return number(dtype.Float32, 1) }))
		c.equal(y.MulScalar(3), 3)
		c.equal(ops.Sum(y), float64(n))
	})
}
