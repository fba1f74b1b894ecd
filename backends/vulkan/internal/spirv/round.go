package spirv

import "github.com/weft/weft/internal/ir"

// roundings stand in for float64's instructions, which drivers emulate, and lavapipe wrongly.
var roundings = map[ir.Op]*routine{
	ir.OpRound: rounding(func(_, nearest *ir.Value) *ir.Value { return nearest }),
	ir.OpFloor: rounding(func(x, nearest *ir.Value) *ir.Value { return nearest.Gt(x).Select(nearest.Sub(1), nearest) }),
	ir.OpCeil:  rounding(func(x, nearest *ir.Value) *ir.Value { return nearest.Lt(x).Select(nearest.Add(1), nearest) }),
	ir.OpTrunc: rounding(func(x, nearest *ir.Value) *ir.Value {
		return nearest.Abs().Gt(x.Abs()).Select(nearest.Abs().Sub(1), nearest)
	}),
}

// rounding returns the routine that adjusts the integer nearest to its argument, and keeps the sign.
func rounding(adjust func(x, nearest *ir.Value) *ir.Value) *routine {
	return new(routine(func(args ...*ir.Value) *ir.Value {
		x, f := args[0], formatOf(args[0])
		signed := func(v *ir.Value) *ir.Value {
			return f.magnitude(v).Or(x.Bitcast(f.word).And(f.signBit())).Bitcast(f.float)
		}
		whole := float64(f.unit()) // from here on, every float is an integer
		return x.Abs().Lt(whole).Select(signed(adjust(x, signed(x.Abs().Add(whole).Sub(whole)))), x)
	}))
}
