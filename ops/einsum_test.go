package ops_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

func TestEinsumMatchesFixtures(t *testing.T) {
	t.Run("int32", checkEinsum[int32])
	t.Run("float32", checkEinsum[float32])
	t.Run("float16", checkEinsum[float16.Float16])
}

// checkEinsum runs each fixture from its name, such as "ij,j:2x3:3". The elements are small whole
// numbers, so the results are exact.
func checkEinsum[T tensor.Number](t *testing.T) {
	f, err := npy.LoadNPZ("testdata/einsum.npz")
	require.NoError(t, err)
	elements, table := input[T](f, "elements"), rows{}
	delete(f, "in_elements")
	for name := range f {
		fields := strings.Split(name, ":")
		var operands []tensor.Tensor[T]
		for i, lengths := range fields[1:] {
			var shape tensor.Shape
			for _, length := range strings.Fields(strings.ReplaceAll(lengths, "x", " ")) {
				n, err := strconv.Atoi(length)
				require.NoError(t, err)
				shape = append(shape, n)
			}
			operands = append(operands, elements.Slice(tensor.Range(7*i, 7*i+shape.Size())).Reshape(shape...))
		}
		table[name] = tensor.Cast[int64](ops.Einsum(fields[0], operands...))
	}
	require.Greater(t, len(table), 50)
	fixtures(f).check(t, table, tolerance{})
}

func TestEinsumMultipliesTheShrinkingPairFirst(t *testing.T) {
	// From left to right, the first product would have 2⁴⁰ elements.
	tall, wide := ones(1<<20, 2), ones(2, 1<<20)
	y := ops.Einsum("ij, jk, k -> i", tall, wide, ones(1<<20))
	assert.Equal(t, []float32{1 << 21}, data(t, ops.Min(y)))
}

func TestMistakesInEinsum(t *testing.T) {
	x := ones(2, 3)
	checkMistakes(t, "einsum_test.go:", []mistake{
		{ops.Einsum[float32](""), tensor.ErrArgument, `"" is for 1 operands, not 0`},
		{ops.Einsum("ij,jk", x), tensor.ErrArgument, "for 2 operands, not 1"},
		{ops.Einsum("iλ", x), tensor.ErrArgument, `ops.Einsum of (2, 3): bad argument: at position 1 of "iλ": unexpected 'λ'`},
		{ops.Einsum("i..j", x), tensor.ErrArgument, `position 1 of "i..j": unexpected '.'`},
		{ops.Einsum("ij->i,j", x), tensor.ErrArgument, `position 5 of "ij->i,j": unexpected ','`},
		{ops.Einsum("ij->i->j", x), tensor.ErrArgument, `position 5 of "ij->i->j": unexpected '-'`},
		{ops.Einsum("...i...", x), tensor.ErrArgument, `position 4 of "...i...": a second ellipsis`},
		{ops.Einsum("ij->ik", x), tensor.ErrArgument, `position 5 of "ij->ik": no operand has 'k'`},
		{ops.Einsum("ij->ii", x), tensor.ErrArgument, `position 5 of "ij->ii": the result has 'i' twice`},
		{ops.Einsum("...j->j", x), tensor.ErrArgument, `position 6 of "...j->j": the result needs an ellipsis`},
		{ops.Einsum("ij,i", x, x), tensor.ErrShape, `position 3 of "ij,i": 1 subscripts for the 2 axes of operand 1`},
		{ops.Einsum("i...jk", x), tensor.ErrShape, "3 subscripts for the 2 axes"},
		{ops.Einsum("ii", ones(1, 3)), tensor.ErrShape, `position 1 of "ii": the diagonal 'i' has the lengths 1 and 3`},
		{ops.Einsum("ij,jk", x, x), tensor.ErrShape, `position 3 of "ij,jk": 'j' has length 2, but had 3`},
		{ops.Einsum("...,...", x, ones(2)), tensor.ErrShape, `position 4 of "...,...": an axis of the ellipsis has length 2`},
		{ops.Einsum("i,j,k", ones(1<<30), ones(1<<30), ones(1<<30)), tensor.ErrShape, "ops.Einsum of (1073741824)"},
	})
}
