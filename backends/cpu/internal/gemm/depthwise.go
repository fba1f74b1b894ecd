package gemm

import (
	"github.com/weft/weft/backends/cpu/internal/loops"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

const (
	depthwisePixels   = 8   // the neighbours that share each load of a weight
	depthwiseChannels = 512 // the most that a task does, a multiple of any vector
)

// slide is how a filter moves along one axis of an image.
type slide struct {
	len, taps, stride, dilation, before *ir.Value
	inImage, inFilter                   *ir.Value // the strides of the axis
}

func newSlide(k *fusion.Kernel, x, filter fusion.View, w graph.Window, i int) slide {
	return slide{
		len: k.Size(x.Shape[1+i]), taps: k.Size(filter.Shape[i]),
		stride: k.Stride(w.Stride[i]), dilation: k.Stride(w.Dilation[i]), before: k.Size(w.Before[i]),
		inImage: k.Size(x.Strides[1+i]), inFilter: k.Size(filter.Strides[i]),
	}
}

// start returns the coordinate under the first tap of an output.
func (s slide) start(output *ir.Value) *ir.Value { return output.Mul(s.stride).Sub(s.before) }

// inside returns the taps that fall on the image, if the first is at start.
func (s slide) inside(start *ir.Value) span {
	before := func(edge *ir.Value) *ir.Value {
		return edge.Sub(start).Max(0).Add(s.dilation).Sub(1).Div(s.dilation).Min(s.taps)
	}
	return span{before(start.Like(0)), before(s.len)}
}

// depthwise convolves each channel with its own filter, with vectors along the channels. It does
// too little arithmetic to repay a padded copy, so it skips the taps that fall outside the image.
func (j *job) depthwise(x, filter fusion.View, w graph.Window) {
	if x.Strides[channelAxis] != 1 {
		x = j.copyImage(x, graph.Window{}, channelsLast, x.Buffer.DType)
	}
	if filter.Strides[3] != 1 {
		filter = j.copyImage(filter, graph.Window{}, channelsLast, filter.Buffer.DType)
	}
	k, out := j.Kernel("depthwise", 1, ir.I64), j.group.Anchor.Shape
	image, weights, sums := k.Memory(x.Buffer), k.Memory(filter.Buffer), k.Shared(j.elem, depthwisePixels*depthwiseChannels)
	down, across := newSlide(k, x, filter, w, 0), newSlide(k, x, filter, w, 1)
	epilogue := j.newEpilogue(k, j.group, out[channelAxis], false)
	task, count := tasks(k, j.cutDepthwise(filter.Shape[0]*filter.Shape[1])...)
	lines, pixels, channels := task[0], task[1], task[2]
	lineGrid, width := loops.NewGrid(k, out[:widthAxis]), k.Size(out[widthAxis])

	// The outputs up to innerEnd have no tap past the end of a line.
	reach := (filter.Shape[1]-1)*w.Dilation[1] - w.Before[1]
	innerEnd := k.Size(ints.CeilDiv(max(0, x.Shape[widthAxis]-reach), w.Stride[1])).Min(pixels.end)
	inner := span{k.Size(ints.CeilDiv(w.Before[1], w.Stride[1])).Max(pixels.first), innerEnd}

	k.For(lines.first, lines.end, 1, func(line *ir.Value) {
		coords := lineGrid.Coords(line)
		top := down.start(coords[heightAxis])
		rowTaps := down.inside(top)
		origin := k.Size(x.Offset).Add(coords[imageAxis].Mul(k.Size(x.Strides[imageAxis]))).Add(top.Mul(down.inImage))

		// convolve sums n pixels that all have the same taps inside the image.
		convolve := func(pixel *ir.Value, n int, taps span) {
			corner, next := origin.Add(across.start(pixel).Mul(across.inImage)), across.stride.Mul(across.inImage)
			k.For(channels.first, channels.end, j.lanes, func(channel *ir.Value) {
				var mask *ir.Value
				if out[channelAxis]%j.lanes != 0 {
					mask = firstLanes(channels.end.Sub(channel), j.lanes)
				}
				acc := newAccumulators(k.Builder, ir.TypeOf(j.elem).Vec(j.lanes), n, 1)
				k.For(rowTaps.first, rowTaps.end, 1, func(dy *ir.Value) {
					k.For(taps.first, taps.end, 1, func(dx *ir.Value) {
						at := corner.Add(channel).Add(dy.Mul(down.dilation.Mul(down.inImage))).Add(dx.Mul(across.dilation.Mul(across.inImage)))
						acc.step(dx, func(_ *ir.Value, p int) *ir.Value {
							if p > 0 {
								at = at.Add(next)
							}
							return image.At(at).Lanes(j.lanes).Masked(mask).Load()
						}, func(*ir.Value, int) *ir.Value {
							tap := k.Size(filter.Offset).Add(channel).Add(dy.Mul(down.inFilter)).Add(dx.Mul(across.inFilter))
							return weights.At(tap).Lanes(j.lanes).Masked(mask).Load()
						})
					})
				})
				acc.save(nil, func(p, _ int) ir.Place { return sums.At(channel.Sub(channels.first).Add(p * depthwiseChannels)) })
			})
		}
		// Each turn does a strip of inner pixels, which ends early and so overlaps the one before if
		// it must, or else one pixel.
		done := k.Var(pixels.first)
		k.For(pixels.first, pixels.end, 1, func(pixel *ir.Value) {
			k.If(pixel.Eq(done.Get()), func() {
				strip := pixel.Ge(inner.first).And(pixel.Lt(inner.end)).And(inner.len().Ge(depthwisePixels))
				first := strip.Select(pixel.Min(inner.end.Sub(depthwisePixels)), pixel)
				end := first.Add(strip.Select(k.Int(depthwisePixels), 1))
				k.IfElse(strip,
					func() { convolve(first, depthwisePixels, span{k.Int(0), across.taps}) },
					func() { convolve(pixel, 1, across.inside(across.start(pixel))) })
				k.For(pixel, end, 1, func(p *ir.Value) {
					at := position{resultRow: line.Mul(width).Add(p), resultColumn: channels.first}
					epilogue.line(at, channels.len(), sums, p.Sub(first).Mul(depthwiseChannels))
				})
				done.Set(end)
			})
		})
	})
	k.Launch(count)
}

// cutDepthwise divides the lines of all the images, the pixels of a line and the channels.
func (j *job) cutDepthwise(taps int) []cut {
	out := j.group.Anchor.Shape
	lines, pixels, channels := out[imageAxis]*out[heightAxis], out[widthAxis], out[channelAxis]
	taskChannels := share(channels, depthwiseChannels, j.lanes)
	perPixel := float64(taskChannels / j.lanes * (2*taps + 4 + j.group.Cost()))
	fit := int(taskBudget(perPixel*float64(lines*pixels*ints.CeilDiv(channels, taskChannels))) / perPixel)
	return []cut{
		{lines, share(lines, fit/pixels, 1)},
		{pixels, share(pixels, max(fit, 8*depthwisePixels), 1)},
		{channels, taskChannels},
	}
}
