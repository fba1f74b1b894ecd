package scheduler_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func TestExplainDescribesTheWorkAndDoesNone(t *testing.T) {
	d := newGPU(t)
	x := tensor.From(make([]float32, 600), 20, 30).To(d)
	y := ops.Sum(ops.Exp(ops.MatMul(x, x.Transpose())), ops.Axes(1))
	text := tensor.Explain(y).String()
	for _, want := range []string{
		"copy float32 (20, 30) from cpu to simgpu:0\nplan on simgpu:0: 2 kernels, 1.6 kB of intermediates\n",
		"1. matmul (20, 20): matmul\n     reads 2.4 kB, writes 1.6 kB; runs ",
		"2. rows (20) × (20): exp sum\n     reads 1.6 kB, writes 80 B; runs ",
	} {
		assert.Contains(t, text, want)
	}
	assert.Zero(t, stats(d))
	eval(t, y)
	assert.Equal(t, "nothing to compute", tensor.Explain(y).String())
}

func TestExplainOfAMistake(t *testing.T) {
	plan := tensor.Explain(tensor.Ones[float32](2).Add(tensor.Ones[float32](3)))
	assert.ErrorIs(t, plan.Err(), tensor.ErrShape)
	assert.Equal(t, "no plan: "+plan.Err().Error(), plan.String())
	assert.ErrorIs(t, tensor.Explain(nil).Err(), tensor.ErrArgument)
}

func TestExplainCountsACallOnce(t *testing.T) {
	a, b := tensor.Compile(func(x f32) (f32, f32) { return ops.Exp(x), ops.Sin(x) })(input(t, newCPU(t), 4))
	assert.Equal(t, 1, tensor.Explain(a, b).Kernels())
	assert.Equal(t, 2, tensor.Explain(a.Add(b)).Kernels())
}

// printed returns what a new CPU prints under some switches as it evaluates one expression twice.
func printed(t *testing.T, flags debug.Flags) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer func(old *os.File) { os.Stderr = old }(os.Stderr)
	os.Stderr = file
	with(flags, func() {
		x := tensor.From([]float32{1, 4, 9}).To(newCPU(t))
		for range 2 {
			assert.Equal(t, []float32{-1, -2, -3}, read(t, ops.Sqrt(x).Neg()))
		}
	})
	require.NoError(t, file.Close())
	text, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	return string(text)
}

func TestSwitchesThatPrint(t *testing.T) {
	assert.Empty(t, printed(t, debug.Verify))
	assert.Equal(t, 1, strings.Count(printed(t, debug.Plan), "weft: plan on cpu: 1 kernel"))
	assert.Contains(t, printed(t, debug.Plan|debug.NoFuse), "2 kernels")
	assert.Equal(t, 1, strings.Count(printed(t, debug.IR), "weft: "))
	assert.Contains(t, printed(t, debug.IR), "sqrt")
	assert.Equal(t, 2, strings.Count(printed(t, debug.Time), "µs\n"))
}

func TestSwitchesThatChooseTheCode(t *testing.T) {
	code := printed(t, debug.Code)
	if !strings.Contains(code, "vsqrtps") {
		t.Skip("no x86 code is generated on this machine")
	}
	assert.NotContains(t, printed(t, debug.Code|debug.NoJIT), "vsqrtps")
	narrow := printed(t, debug.Code|debug.NoAVX512)
	assert.Contains(t, narrow, "vsqrtps")
	assert.NotContains(t, narrow, "zmm")
}

func TestALongVarianceTakesOnePassUnlessSwitchedOff(t *testing.T) {
	x := input(t, newCPU(t), 1<<20)
	one := ops.Var(x)
	kernels, want := tensor.Explain(one).Kernels(), read(t, one)
	with(debug.NoMoments, func() {
		two := ops.Var(x)
		assert.Greater(t, tensor.Explain(two).Kernels(), kernels)
		assert.InEpsilonSlice(t, want, read(t, two), 1e-5)
	})
}

func TestConstantsAreFoldedUnlessSwitchedOff(t *testing.T) {
	planUnder := func(flags debug.Flags) (plan string) {
		w := tensor.From([]float32{4, 9})
		f := tensor.NewCompiled(func(x f32) f32 { return x.Mul(ops.Sqrt(w)) })
		with(flags, func() { assert.Equal(t, []float32{8, 27}, read(t, f.Func(w))) })
		return f.Explain().String()
	}
	assert.NotContains(t, planUnder(0), "sqrt")
	assert.Contains(t, planUnder(debug.NoFold), "sqrt")
}
