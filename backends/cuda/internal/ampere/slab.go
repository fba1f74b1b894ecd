package ampere

import (
	"github.com/weft/weft/backends/cuda/internal/sm80"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/product"
)

// slab is a tile's lines of one factor, a few steps deep, in each stage of shared memory.
type slab struct {
	k      *kernel
	factor product.Factor
	reader product.Reader
	lines  int
	share  int       // how many of them a warp multiplies
	first  *ir.Value // the tile's first line in the factor
	limit  *ir.Value // the factor's lines, or nil if they fill their tiles
	own    *ir.Value // this warp's first line in the tile

	alongDepth  bool // whether a line is contiguous in shared memory
	pitch       int  // between the contiguous runs
	start, size int  // where the first stage is, and how far apart they are
	width       int  // the elements of one copy
	swizzled    bool
}

// padding returns the elements after each contiguous run of a slab that put the runs which a warp
// reads at once on different banks.
func padding(elem dtype.DType, alongDepth bool) int {
	if elem.Size() == 2 || elem.Size() == 4 && !alongDepth {
		return 8
	}
	return 4
}

// newSlab lays out a slab. Tensor cores read either orientation. Plain multiply-adds want the lines
// side by side, and a factor that is stored otherwise is transposed by copying single elements.
func (k *kernel) newSlab(f product.Factor, lines, share int) *slab {
	s := &slab{
		k: k, factor: f, reader: f.In(k.Kernel), lines: lines, share: share,
		alongDepth: f.AlongDepth && k.tensor, width: min(f.Run, vectorBytes/k.elem.Size()),
	}
	switch {
	case s.alongDepth:
		s.pitch = k.depth + padding(k.elem, true)
		s.size = lines * s.pitch
	case f.AlongDepth:
		s.width, s.pitch = 1, lines+padding(k.elem, true)
		s.size = k.depth * s.pitch
	default:
		s.pitch = lines + padding(k.elem, false)
		s.size = k.depth * s.pitch
	}
	if run := s.pitch - padding(k.elem, s.alongDepth); k.elem.Size() == 2 && run%32 == 0 {
		s.pitch, s.size, s.swizzled = run, lines*k.depth, true
	}
	if f.Lines%lines != 0 {
		s.limit = k.Size(f.Lines)
	}
	return s
}

// at returns the place of an element in a stage.
func (s *slab) at(stage, line, depth *ir.Value) ir.Place {
	outer, inner := depth, line
	if s.alongDepth {
		outer, inner = line, depth
	}
	if s.swizzled {
		inner = swizzle(outer, inner, s.pitch)
	}
	return s.k.shared.At(outer.Mul(s.pitch).Add(inner).Add(stage.Mul(s.size)).Add(s.start))
}

// swizzle permutes the vectors in a run of 16-bit elements, so that any eight runs have one column
// on different banks. Unlike padding, that keeps the runs aligned, which copies are faster for. What
// repeats the pattern stays a constant, and so needs no register.
func swizzle(outer, inner *ir.Value, pitch int) *ir.Value {
	period := min(pitch, 64)
	run, further := outer.SplitConstant()
	base, offset := inner.SplitConstant()
	pattern := run.Add(int(further) % 8).And(7).Mul(period / 8).And(^7)
	return base.Add(int(offset) % period).Xor(pattern).Add(int(offset) / period * period)
}

// fetch does this thread's part in filling a stage with the slab that starts at depth from.
// Zeros stand for what lies at end or deeper, and for the lines past the last.
func (s *slab) fetch(stage, batch, from, end *ir.Value) {
	k := s.k
	outer, inner, most := k.depth, s.lines, k.threads()
	if s.factor.AlongDepth {
		outer, inner = inner, outer
		if !s.alongDepth {
			most = 8 // a sector of each line, so that a warp writes to every bank
		}
	}
	start := sm80.Copy
	if k.windows && s.factor.Run*k.elem.Size() < sectorBytes {
		start = sm80.CopyCached // or each tap would fetch the halves of sectors that it does not use
	}
	across := evenPart(inner/s.width, most)
	down := k.threads() / across
	y, x := divMod(k.Thread(), across)
	for top := 0; top < outer; top += down {
		for left := 0; left < inner; left += across * s.width {
			depth, line := y.Add(top), x.Mul(s.width).Add(left)
			var needed *ir.Value
			if top+down > outer {
				needed = depth.Lt(outer)
			}
			if s.factor.AlongDepth {
				depth, line = line, depth
			}
			deep := from.Add(depth)
			inside := deep.Lt(end)
			if s.limit != nil {
				inside = inside.And(s.first.Add(line).Lt(s.limit))
			}
			source, ok := s.reader(batch, s.first.Add(line), deep).Masked(inside).Unmasked()
			target := s.at(stage, line, depth)
			k.If(needed, func() { start(target, source, s.width*k.elem.Size(), ok) })
		}
	}
}
