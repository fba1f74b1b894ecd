package conformance

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/graph"
)

// picture is a batch of images in float64, in which white is 1.
type picture struct {
	frames, height, width, channels int
	values                          []float64
}

type pixel struct{ frame, y, x, channel int }

func (p pixel) moved(dx, dy int) pixel { return pixel{p.frame, p.y + dy, p.x + dx, p.channel} }

func (p pixel) in(channel int) pixel { return pixel{p.frame, p.y, p.x, channel} }

func draw(frames, height, width, channels int, value func(pixel) float64) picture {
	m := picture{frames, height, width, channels, make([]float64, frames*height*width*channels)}
	for i := range m.values {
		m.values[i] = value(pixel{i / channels / width / height, i / channels / width % height, i / channels % width, i % channels})
	}
	return m
}

func (m picture) shape() graph.Shape { return graph.Shape{m.frames, m.height, m.width, m.channels} }

// at replicates the edges, and the last frame.
func (m picture) at(p pixel) float64 {
	y, x := min(max(p.y, 0), m.height-1), min(max(p.x, 0), m.width-1)
	return m.values[((min(p.frame, m.frames-1)*m.height+y)*m.width+x)*m.channels+p.channel]
}

func (m picture) reflected(p pixel) pixel {
	fold := func(i, n int) int {
		for i < 0 || i >= n {
			i = min(max(i, -i), 2*(n-1)-i)
			i = max(i, -i)
		}
		return i
	}
	return pixel{p.frame, fold(p.y, m.height), fold(p.x, m.width), p.channel}
}

// between interpolates bilinearly.
func (m picture) between(frame int, y, x float64, channel int) (sum float64) {
	for _, row := range []float64{math.Floor(y), math.Floor(y) + 1} {
		for _, column := range []float64{math.Floor(x), math.Floor(x) + 1} {
			sum += (1 - math.Abs(y-row)) * (1 - math.Abs(x-column)) * m.at(pixel{frame, int(row), int(column), channel})
		}
	}
	return sum
}

func (m picture) rgb(p pixel) [3]float64 {
	return [3]float64{m.at(p.in(0)), m.at(p.in(1)), m.at(p.in(2))}
}

func (m picture) alpha(p pixel) float64 {
	if m.channels < 4 {
		return 1
	}
	return m.at(p.in(3))
}

func (m picture) each(f func(p pixel, v float64) float64) picture {
	return draw(m.frames, m.height, m.width, m.channels, func(p pixel) float64 { return f(p, m.at(p)) })
}

// recolour is each that leaves alpha alone.
func (m picture) recolour(f func(p pixel, v float64) float64) picture {
	return m.each(func(p pixel, v float64) float64 {
		if p.channel == 3 {
			return v
		}
		return f(p, v)
	})
}

func unit(v float64) float64 { return min(max(v, 0), 1) }

func code(v float64) float64 { return math.Floor(255*unit(v) + 0.5) }

func square(radius int, visit func(dx, dy int)) {
	for dy := -radius; dy <= radius; dy++ {
		for dx := -radius; dx <= radius; dx++ {
			visit(dx, dy)
		}
	}
}

func toRGB(y, u, v, kr, kb float64) [3]float64 {
	r, b := y+2*(1-kr)*v, y+2*(1-kb)*u
	return [3]float64{unit(r), unit((y - kr*r - kb*b) / (1 - kr - kb)), unit(b)}
}

// toYUV is BT.601.
func toYUV(rgb [3]float64) [3]float64 {
	y := 0.299*rgb[0] + 0.587*rgb[1] + 0.114*rgb[2]
	return [3]float64{y, (rgb[2] - y) / 1.772, (rgb[0] - y) / 1.402}
}

func overlaid(base, top picture, x, y int, opacity float64) picture {
	return base.each(func(p pixel, v float64) float64 {
		q := p.moved(-x, -y)
		s := opacity * top.alpha(q)
		d := base.alpha(p) * (1 - s)
		switch {
		case q.x < 0 || q.y < 0 || q.x >= top.width || q.y >= top.height || s+d == 0:
			return v
		case p.channel == 3:
			return s + d
		}
		return (s*top.at(q) + d*v) / (s + d)
	})
}

func blurred(m picture, radius int, sigma float64) picture {
	return m.each(func(p pixel, _ float64) float64 {
		var sum, total float64
		square(radius, func(dx, dy int) {
			weight := math.Exp(-float64(dx*dx+dy*dy) / (2 * sigma * sigma))
			sum, total = sum+weight*m.at(m.reflected(p.moved(dx, dy))), total+weight
		})
		return sum / total
	})
}

func bilateral(m picture, radius int, sigmaSpace, sigmaColour float64) picture {
	return m.recolour(func(p pixel, _ float64) float64 {
		var sum, total float64
		square(radius, func(dx, dy int) {
			q, apart := m.reflected(p.moved(dx, dy)), 0.0
			for c := range 3 {
				apart += math.Abs(m.at(q.in(c)) - m.at(p.in(c)))
			}
			if far := dx*dx + dy*dy; far <= radius*radius {
				weight := math.Exp(-float64(far)/(2*sigmaSpace*sigmaSpace) - apart*apart/(2*sigmaColour*sigmaColour))
				sum, total = sum+weight*m.at(q), total+weight
			}
		})
		return sum / total
	})
}

func median(m picture, radius int) picture {
	return m.recolour(func(p pixel, _ float64) float64 {
		var values []float64
		square(radius, func(dx, dy int) { values = append(values, m.at(p.moved(dx, dy))) })
		slices.Sort(values)
		return values[len(values)/2]
	})
}

// scaled takes the weight of each of n inputs for an output that lies at a position among them.
func (m picture) scaled(width, height int, weights func(position, scale float64, n int) []float64) picture {
	along := func(i, in, out int) []float64 {
		scale := float64(in) / float64(out)
		return weights((float64(i)+0.5)*scale-0.5, scale, in)
	}
	return draw(m.frames, height, width, m.channels, func(p pixel) (sum float64) {
		across := along(p.x, m.width, width)
		for y, down := range along(p.y, m.height, height) {
			for x, weight := range across {
				sum += down * weight * m.at(pixel{p.frame, y, x, p.channel})
			}
		}
		return sum
	})
}

func cubic(a, t float64) float64 {
	switch t = math.Abs(t); {
	case t <= 1:
		return (a+2)*t*t*t - (a+3)*t*t + 1
	case t < 2:
		return a * (t*t*t - 5*t*t + 8*t - 4)
	}
	return 0
}

func bicubicWeights(position, _ float64, n int) []float64 {
	weights := make([]float64, n)
	for j := -2; j < n+2; j++ {
		weights[min(max(j, 0), n-1)] += cubic(-0.75, float64(j)-position)
	}
	return weights
}

func antialiasedWeights(position, scale float64, n int) []float64 {
	weights, total := make([]float64, n), 0.0
	for j := range weights {
		weights[j] = cubic(-0.5, (float64(j)-position)/max(scale, 1))
		total += weights[j]
	}
	for j := range weights {
		weights[j] /= total
	}
	return weights
}

// lookedUp reads a cube, whose frames, rows and columns are blue, green and red, with blend.
func lookedUp(m, cube picture, blend func(corner func(steps [3]int) float64, f [3]float64) float64) picture {
	return m.recolour(func(p pixel, _ float64) float64 {
		var cell [3]int
		var f [3]float64
		for c, v := range m.rgb(p) {
			position := unit(v) * float64(cube.width-1)
			cell[c] = min(int(position), cube.width-2)
			f[c] = position - float64(cell[c])
		}
		return blend(func(s [3]int) float64 {
			return cube.at(pixel{cell[2] + s[2], cell[1] + s[1], cell[0] + s[0], p.channel})
		}, f)
	})
}

func trilinear(corner func([3]int) float64, f [3]float64) (sum float64) {
	for i := range 8 {
		steps, weight := [3]int{i & 1, i >> 1 & 1, i >> 2}, 1.0
		for c, step := range steps {
			weight *= 1 - math.Abs(float64(step)-f[c])
		}
		sum += weight * corner(steps)
	}
	return sum
}

func tetrahedral(corner func([3]int) float64, f [3]float64) (sum float64) {
	axes, steps, last := []int{0, 1, 2}, [3]int{}, 1.0
	slices.SortFunc(axes, func(a, b int) int { return cmp.Compare(f[b], f[a]) })
	for _, axis := range axes {
		sum += (last - f[axis]) * corner(steps)
		steps[axis], last = 1, f[axis]
	}
	return sum + last*corner(steps)
}

// keyed takes the key in codes.
func keyed(m picture, key [3]float64, threshold, blend float64) picture {
	const tie = 1e-9 // so that what is halfway between two codes rounds up
	chroma := func(rgb [3]float64) (u, v float64) {
		yuv := toYUV(rgb)
		return code(yuv[1] + 128.0/255 + tie), code(yuv[2] + 128.0/255 + tie)
	}
	keyU, keyV := chroma([3]float64{key[0] / 255, key[1] / 255, key[2] / 255})
	return draw(m.frames, m.height, m.width, 4, func(p pixel) float64 {
		if p.channel < 3 {
			return m.at(p)
		}
		var d float64
		square(1, func(dx, dy int) {
			u, v := chroma(m.rgb(p.moved(dx, dy)))
			d += math.Hypot(u-keyU, v-keyV) / (255 * math.Sqrt2) / 9
		})
		if d <= threshold {
			return 0
		}
		return m.alpha(p) * unit((d-threshold)/blend)
	})
}
