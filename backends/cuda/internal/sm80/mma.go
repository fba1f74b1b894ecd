package sm80

import (
	"fmt"

	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// N is the number of columns in the result of every matrix instruction.
const N = 8

// MMA is a matrix instruction, by which a warp adds the product of an M×K matrix A and a K×N
// matrix B to its sums. Each matrix is spread over the warp's registers, as a vector in each thread.
type MMA struct {
	Elem dtype.DType // of A and B; Float32 stands for TensorFloat-32
	M, K int
}

var typeNames = map[dtype.DType]string{
	dtype.Float16: "f16", dtype.BFloat16: "bf16", dtype.Float32: "tf32", dtype.Float64: "f64",
}

// For returns the instruction that suits operands of a float type on an architecture. From Hopper
// on, float64 may also have a K of 4 or 16.
func For(elem dtype.DType, arch ptx.Arch) MMA {
	switch {
	case elem.Size() == 2:
		return MMA{elem, 16, 16}
	case elem == dtype.Float64 && arch < ptx.Hopper:
		return MMA{elem, 8, 4}
	}
	return MMA{elem, 16, 8}
}

// PerRegister returns how many elements of A or B a register holds. They are neighbours along K.
func (m MMA) PerRegister() int { return max(1, 4/m.Elem.Size()) }

// Registers returns the lanes of a thread's share of A, of B and of the sums.
func (m MMA) Registers() (a, b, sums int) {
	each := Warp * m.PerRegister()
	return m.M * m.K / each, m.K * N / each, m.M * N / Warp
}

// Sums returns a thread's share of a matrix of zeros: float64 for float64 operands, else float32.
func (m MMA) Sums(b *ir.Builder) *ir.Var {
	_, _, lanes := m.Registers()
	return b.Var(b.Const(ir.TypeOf(m.Elem).Vec(lanes), 0))
}

// Add adds a times b to sums. The whole warp must reach it.
func (m MMA) Add(sums *ir.Var, a, b *ir.Value) {
	level, sum := ptx.Level(70, ptx.Ampere, false), "f32"
	if m.Elem == dtype.Float64 {
		sum = "f64"
		if m.M > 8 {
			level = ptx.Level(78, ptx.Hopper, false)
		}
	}
	list := func(name string, x *ir.Value) string {
		if x.Type.Lanes == 1 {
			return "{" + name + "}"
		}
		return name
	}
	text := fmt.Sprintf("mma.sync.aligned.m%dn%dk%d.row.col.%s.%s.%s.%s $v0, %s, %s, $v0;",
		m.M, N, m.K, sum, typeNames[m.Elem], typeNames[m.Elem], sum, list("$0", a), list("$1", b))
	a.Builder().Intrinsic(ir.Intrinsic{Text: text, Level: level, Vars: []*ir.Var{sums}}, ir.Type{}, a, b)
}

// The layouts below take a thread's lane in its warp, an int32.

// AtA returns where in A the first element of register i is.
func (m MMA) AtA(lane *ir.Value, i int) (row, k *ir.Value) {
	halves := m.M / 8
	k, row = m.AtB(lane, i/halves)
	return row.Add(i % halves * 8), k
}

// AtB returns where in B the first element of register i is.
func (m MMA) AtB(lane *ir.Value, i int) (k, column *ir.Value) {
	return lane.And(3).Add(4 * i).Mul(m.PerRegister()), lane.Shr(2)
}

// AtSum returns where among the sums register i is. So the sums of two neighbouring instructions,
// paired up in order, are the A of a 16-bit one, and the four lanes that differ in their low two
// bits share a row.
func AtSum(lane *ir.Value, i int) (row, column *ir.Value) {
	return lane.Shr(2).Add(i / 2 * 8), lane.And(3).Mul(2).Add(i % 2)
}

// Quadrants returns where a lane points so that [LoadMatrices] reads a 16×16 block of 16-bit
// elements, stored by rows, as four matrices: the two on the left and then the two on the right
// if down is set, and otherwise the two at the top and then the two at the bottom.
//
//	stored as   down   transpose   gives
//	[m][k]      yes    no          A
//	[k][m]      no     yes         A
//	[n][k]      no     no          two Bs, one after the other
//	[k][n]      yes    yes         two Bs
func Quadrants(lane *ir.Value, down bool) (row, column *ir.Value) {
	if down {
		return lane.And(15), lane.Shr(4).Mul(8)
	}
	return lane.And(7).Add(lane.Shr(4).Mul(8)), lane.And(8)
}
