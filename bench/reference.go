package main

import (
	"math"
	"slices"
)

// reference computes any one element of a result in plain float64, with the error that float32
// arithmetic is allowed there.
type reference struct {
	shape []int
	at    func(i []int) (value, tolerance float64)
}

// references holds each kind of workload again, written without Weft.
var references = map[string]func(w workload, x []array) reference{
	"tiny": func(_ workload, x []array) reference {
		return reference{x[0].shape, func(i []int) (float64, float64) { return near(x[0].at(i...) + x[1].at(i...)) }}
	},
	"chain": func(_ workload, x []array) reference {
		return reference{x[0].shape, func(i []int) (float64, float64) { return near(chainOf(x).at(i[0])) }}
	},
	"chain_sum": func(_ workload, x []array) reference {
		return reference{nil, func([]int) (float64, float64) { return total(chainOf(x)) }}
	},
	"views": func(_ workload, x []array) reference {
		return reference{x[0].shape, func(i []int) (float64, float64) {
			return near(x[0].at(i...)*x[1].at(i[0], 2*i[1]) + x[2].at(i[1]))
		}}
	},
	"planes": func(_ workload, x []array) reference {
		s := x[0].shape
		return reference{[]int{s[0], s[3], s[1], s[2]}, func(i []int) (float64, float64) {
			return near(x[0].at(i[0], i[2], i[3], i[1]) / 255)
		}}
	},
	"transpose": func(_ workload, x []array) reference {
		return reference{x[0].swapped().shape, func(i []int) (float64, float64) { return x[0].at(i[1], i[0]), 0 }}
	},
	"sum": func(w workload, x []array) reference {
		sum := once(total)
		return reference{slices.Delete(slices.Clone(x[0].shape), w.Axis, w.Axis+1), func(i []int) (float64, float64) {
			return sum(x[0].line(w.Axis, slices.Insert(slices.Clone(i), w.Axis, 0)))
		}}
	},
	"softmax": func(w workload, x []array) reference {
		sum := once(func(l line) (float64, float64) { return l.sum(math.Exp) })
		return reference{x[0].shape, func(i []int) (float64, float64) {
			denominator, _ := sum(x[0].line(w.Axis, i))
			v := math.Exp(x[0].at(i...)) / denominator
			return v, min(1e-6, 1e-5*v)
		}}
	},
	"layer_norm":  func(w workload, x []array) reference { return normalised(x[0], w.Axis, epsilon) },
	"standardize": func(_ workload, x []array) reference { return normalised(x[0], 0, 0) },
	"add_layer_norm": func(_ workload, x []array) reference {
		sum := x[0]
		sum.flat = func(i int) float64 { return x[0].flat(i) + x[1].flat(i) }
		norm := normalised(sum, 1, epsilon)
		return reference{norm.shape, func(i []int) (float64, float64) {
			v, tolerance := norm.at(i)
			return v*x[2].at(i[1]) + x[3].at(i[1]), tolerance
		}}
	},
	"matmul": func(_ workload, x []array) reference { return matrixProduct(x[0], x[1]) },
	"linear_gelu": func(_ workload, x []array) reference {
		product := matrixProduct(x[0], x[1])
		return reference{product.shape, func(i []int) (float64, float64) {
			v, tolerance := product.at(i)
			v += x[2].at(i[1])
			return v * (1 + math.Erf(v/math.Sqrt2)) / 2, tolerance
		}}
	},
	"conv":         convolution,
	"attention":    attention,
	"frames":       framesReference,
	"blur":         blurReference,
	"biquad":       biquadReference,
	"fft_convolve": convolveReference,
}

// near allows an elementwise result a few roundings.
func near(v float64) (value, tolerance float64) { return v, 1e-6 * max(1, math.Abs(v)) }

func total(l line) (value, tolerance float64) {
	sum, magnitude := l.sum(func(v float64) float64 { return v })
	return sum, 1e-6 * magnitude
}

// once remembers f of each line, since many samples can fall on one long line.
func once(f func(line) (float64, float64)) func(line) (float64, float64) {
	known := map[int][2]float64{}
	return func(l line) (float64, float64) {
		pair, ok := known[l.start]
		if !ok {
			pair[0], pair[1] = f(l)
			known[l.start] = pair
		}
		return pair[0], pair[1]
	}
}

func chainOf(x []array) line {
	a, b, c, d := x[0].flat, x[1].flat, x[2].flat, x[3].flat
	return line{0, x[0].size, func(i int) float64 { return d(i) / (1 + math.Exp(-(a(i)*b(i) + c(i)))) }}
}

func normalised(x array, axis int, epsilon float64) reference {
	moments := once(func(l line) (mean, deviation float64) {
		sum, _ := total(l)
		mean = sum / float64(l.length)
		squares, _ := l.sum(func(v float64) float64 { return (v - mean) * (v - mean) })
		return mean, math.Sqrt(squares/float64(l.length) + epsilon)
	})
	return reference{x.shape, func(i []int) (float64, float64) {
		mean, deviation := moments(x.line(axis, i))
		// A short line can have a small deviation, which magnifies the rounding of its mean.
		return (x.at(i...) - mean) / deviation, 1e-5 * max(1, 1/deviation)
	}}
}

// matrixProduct takes operands with the same batch axes.
func matrixProduct(a, b array) reference {
	last := len(a.shape) - 1
	return reference{append(slices.Clone(a.shape[:last]), b.shape[last]), func(i []int) (float64, float64) {
		row, column := a.line(last, i), b.line(last-1, i)
		sum, tolerance := total(line{0, row.length, func(k int) float64 { return row.at(k) * column.at(k) }})
		return sum, 10 * tolerance
	}}
}

func convolution(w workload, x []array) reference {
	image, filter, bias := x[0], x[1], x[2]
	shape := []int{image.shape[0], 0, 0, filter.shape[0]}
	for d := range 2 {
		shape[1+d] = (image.shape[1+d]+2*w.Padding[d]-w.Dilation*(filter.shape[2+d]-1)-1)/w.Stride + 1
	}
	return reference{shape, func(i []int) (float64, float64) {
		out, channels := i[3], filter.shape[1]
		first := out / (filter.shape[0] / w.Groups) * channels
		sum, magnitude := bias.at(out), math.Abs(bias.at(out))
		for dy := range filter.shape[2] {
			for dx := range filter.shape[3] {
				y, x := i[1]*w.Stride+dy*w.Dilation-w.Padding[0], i[2]*w.Stride+dx*w.Dilation-w.Padding[1]
				if y < 0 || y >= image.shape[1] || x < 0 || x >= image.shape[2] {
					continue
				}
				for c := range channels {
					v := image.at(i[0], y, x, first+c) * filter.at(out, c, dy, dx)
					sum, magnitude = sum+v, magnitude+math.Abs(v)
				}
			}
		}
		return max(sum, 0), 1e-5 * magnitude
	}}
}

func attention(w workload, x []array) reference {
	q, k, v := x[0], x[1], x[2]
	return reference{q.shape, func(i []int) (float64, float64) {
		query, values := q.line(3, i), v.line(2, []int{i[0], i[1], 0, i[3]})
		if w.Causal {
			values.length = min(values.length, i[2]+1)
		}
		var weights, sum, magnitude float64
		for j := range values.length {
			key := k.line(3, []int{i[0], i[1], j, 0})
			score, _ := total(line{0, key.length, func(d int) float64 { return query.at(d) * key.at(d) }})
			if score /= math.Sqrt(float64(key.length)); len(x) > 3 {
				score += x[3].at(i[0], 0, i[2], j)
			}
			weight := math.Exp(score)
			weights, sum, magnitude = weights+weight, sum+weight*values.at(j), magnitude+weight*math.Abs(values.at(j))
		}
		return sum / weights, 1e-5 * magnitude / weights
	}}
}
