package graph

import "slices"

// MatMul multiplies a […, M, K] by b […, K, N]. The leading axes broadcast, and the node's inputs
// have them in full. 16-bit floats accumulate in float32.
func MatMul(a, b *Node) *Node {
	operands := []*Node{a, b}
	if bad := Failed(a, b); bad != nil {
		return bad
	}
	if bad := checkDTypes(OpMatMul, a, b); bad != nil {
		return bad
	}
	ra, rb := len(a.shape), len(b.shape)
	if ra < 2 || rb < 2 {
		return Failf(ErrShape, operands, "a matrix needs two axes")
	}
	m, k, n := a.shape[ra-2], a.shape[ra-1], b.shape[rb-1]
	if b.shape[rb-2] != k {
		return Failf(ErrShape, operands, "the inner lengths %d and %d differ", k, b.shape[rb-2])
	}
	batch, err := BroadcastShapes(a.shape[:ra-2], b.shape[:rb-2])
	if err != nil {
		return Fail(err, a, b)
	}
	if a.dtype.IsComplex() {
		return product(a, b, MatMul)
	}
	device := meeting(a, b)
	a = Broadcast(join(a, device), slices.Concat(batch, Shape{m, k}))
	b = Broadcast(join(b, device), slices.Concat(batch, Shape{k, n}))
	if bad := Failed(a, b); bad != nil {
		return bad
	}
	return derive(a.dtype, slices.Concat(batch, Shape{m, n}), &Expr{Op: OpMatMul}, a, b)
}

// Window says how a filter moves over an image. Each pair is for the height, then the width.
type Window struct {
	Stride, Dilation [2]int
	Before, After    [2]int // the padding
	Groups           int
}

// WindowOf returns the window in the Ints of an [OpConv].
func WindowOf(ints []int) Window {
	return Window{[2]int(ints[0:]), [2]int(ints[2:]), [2]int(ints[4:]), [2]int(ints[6:]), ints[8]}
}

func (w Window) ints() []int {
	return slices.Concat(w.Stride[:], w.Dilation[:], w.Before[:], w.After[:], []int{w.Groups})
}

// Conv cross-correlates x [N, H, W, C], padded with zeros, with filter [KH, KW, C/groups, O], and
// gives [N, OH, OW, O]. The primitive is channels-last because that is what its kernels write;
// other layouts are views of it. 16-bit floats accumulate in float32.
func Conv(x, filter *Node, w Window) *Node {
	const most = 1 << 24 // keeps the products below from overflowing
	operands := []*Node{x, filter}
	if bad := Failed(x, filter); bad != nil {
		return bad
	}
	if bad := checkDTypes(OpConv, x, filter); bad != nil {
		return bad
	}
	ints := w.ints()
	switch {
	case len(x.shape) != 4 || len(filter.shape) != 4:
		return Failf(ErrShape, operands, "the input and the filter need four axes")
	case slices.Min(ints[:4]) < 1 || w.Groups < 1 || slices.Min(ints) < 0 || slices.Max(ints) > most:
		return Failf(ErrArgument, nil, "stride, dilation and groups must be positive, padding not negative, and none above %d", most)
	case x.shape[3]%w.Groups != 0 || x.shape[3]/w.Groups != filter.shape[2] || filter.shape[3]%w.Groups != 0:
		return Failf(ErrShape, nil, "%d channels in %d groups do not fit %d filters of %d channels",
			x.shape[3], w.Groups, filter.shape[3], filter.shape[2])
	}
	shape := Shape{x.shape[0], 0, 0, filter.shape[3]}
	for i := range 2 {
		taps, padded := filter.shape[i], x.shape[1+i]+w.Before[i]+w.After[i]
		if taps < 1 || taps > most || w.Dilation[i]*(taps-1) >= padded {
			return Failf(ErrShape, nil, "%d taps, %d apart, do not fit a padded length of %d", taps, w.Dilation[i], padded)
		}
		shape[1+i] = (padded-w.Dilation[i]*(taps-1)-1)/w.Stride[i] + 1
	}
	return derive(x.dtype, shape, &Expr{Op: OpConv, Ints: ints}, x, filter)
}
