package tensor_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

type variable = *tensor.Var[float32]

// put writes x into v, from an offset on.
func put(v variable, x floats, at tensor.Tensor[int]) {
	v.Store(v.Load().Replace(x, tensor.Offset(at, x.Dim(0))))
}

func TestACacheIsUpdatedInPlace(t *testing.T) {
	onCPUAndGPU(t, func(t *testing.T, d *backends.Device) {
		const rows, width = 256, 16
		keys, values := tensor.NewVar(tensor.Zeros[float32](rows, width)), tensor.NewVar(tensor.Zeros[float32](rows, width).To(d))
		step := tensor.Compile(func(x floats, at tensor.Tensor[int]) floats {
			put(keys, x, at)
			put(values, x.Add(x), at)
			return ops.Sum(keys.Load().Add(values.Load()))
		})
		x := tensor.Ones[float32](1, width).To(d)
		var before int64
		for i := range 12 {
			if i == 2 { // the first calls give each variable memory of its own on d
				before = statsOf(d).AllocatedBytes
			}
			holds(t, step(x, tensor.Scalar(i)), float32(3*width*(i+1)))
		}
		assert.Less(t, statsOf(d).AllocatedBytes-before, int64(rows*width*4), "ten steps allocate less than one copy")
	})
}

func TestASnapshotNeverChanges(t *testing.T) {
	other := tensor.NewVar(floats{})
	for name, snapshot := range map[string]func(variable) floats{
		"Load":            variable.Load,
		"a pending view":  func(v variable) floats { return v.Load().Reshape(3, 1) },
		"a result":        tensor.Compile(variable.Load),
		"a result's view": tensor.Compile(func(v variable) floats { return v.Load().Reshape(3, 1) }),
		"a result moved":  tensor.Compile(func(v variable) floats { return v.Load().To(vector(0).Device()) }),
		"another Var": func(v variable) floats {
			tensor.Compile(func() { other.Store(v.Load()) })()
			return other.Load()
		},
		"the new value": tensor.Compile(func(v variable) floats {
			put(v, vector(1), tensor.Scalar(0))
			return v.Load()
		}),
		"a view of the new value": tensor.Compile(func(v variable) floats {
			put(v, vector(1), tensor.Scalar(0))
			return v.Load().Reshape(3, 1).Reshape(3)
		}),
		"the old value": tensor.Compile(func(v variable) floats {
			defer put(v, vector(9), tensor.Scalar(2))
			return v.Load()
		}),
		"a function of the old value": tensor.Compile(func(v variable) floats {
			defer put(v, vector(9), tensor.Scalar(2))
			return v.Load().AddScalar(0)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			onCPUAndGPU(t, func(t *testing.T, d *backends.Device) {
				first := vector(0, 0, 0).To(d)
				v, write := tensor.NewVar(first), tensor.Compile(put)
				write(v, vector(1), tensor.Scalar(0))
				write(v, vector(2), tensor.Scalar(1))
				taken := snapshot(v)
				write(v, vector(3), tensor.Scalar(2))
				write(v, vector(4), tensor.Scalar(0))
				holds(t, v.Load(), 4, 2, 3)
				holds(t, taken, 1, 2, 0)
				holds(t, first, 0, 0, 0)
			})
		})
	}
}

func TestVarsAsArgumentsShareATrace(t *testing.T) {
	traces := 0
	f := tensor.Compile(func(a, b variable) {
		traces++
		a.Store(a.Load().AddScalar(1))
		b.Store(b.Load().Mul(a.Load()))
	})
	a, b := tensor.NewVar(vector(1)), tensor.NewVar(vector(3))
	f(a, b)
	f(b, a)
	holds(t, a.Load(), 14)
	holds(t, b.Load(), 7)
	assert.Equal(t, 1, traces)
	f(b, b)
	holds(t, b.Load(), 64)
}

func TestAVarMayChangeShape(t *testing.T) {
	v := tensor.NewVar(tensor.Zeros[float32](0))
	grow := tensor.Compile(func(x floats) { v.Store(ops.Concat(0, v.Load(), x)) })
	for i := range 12 {
		grow(vector(float32(i)))
	}
	holds(t, v.Load(), elements(t, tensor.Arange[float32](0, 12, 1))...)
}

func TestAnEmptyVar(t *testing.T) {
	var missing variable
	missing.Store(vector(1))
	assert.ErrorIs(t, missing.Load().Err(), tensor.ErrArgument)
	v := new(tensor.Var[float32])
	assert.ErrorIs(t, tensor.Compile(v.Load)().Err(), tensor.ErrArgument)
	tensor.Compile(v.Store)(vector(2))
	holds(t, v.Load(), 2)
}

func TestAFailedCallLeavesAVarAlone(t *testing.T) {
	v, gone := tensor.NewVar(vector(0, 0)), vector(5)
	write := tensor.Compile(func(x floats) floats { put(v, x, tensor.Scalar(1)); return x.Neg() })
	require.NoError(t, write(vector(1)).Err())
	gone.Release()
	assert.ErrorIs(t, write(gone).Err(), tensor.ErrReleased)
	holds(t, v.Load(), 0, 1)
}

func TestGoroutinesShareVars(t *testing.T) {
	onCPUAndGPU(t, func(t *testing.T, d *backends.Device) {
		const workers = 100
		a, b := tensor.NewVar(tensor.Zeros[float32](workers).To(d)), tensor.NewVar(tensor.Zeros[float32](workers).To(d))
		mark := tensor.Compile(func(a, b variable, at tensor.Tensor[int]) {
			put(a, vector(1), at)
			put(b, vector(1), at)
		})
		var wg sync.WaitGroup
		for i := range workers {
			wg.Go(func() {
				order := []variable{a, b}
				mark(order[i%2], order[1-i%2], tensor.Scalar(i))
				snapshot := a.Load()
				first, err := snapshot.Data()
				assert.NoError(t, err)
				mark(a, b, tensor.Scalar((i+1)%workers))
				second, _ := snapshot.Data()
				assert.Equal(t, first, second)
			})
		}
		wg.Wait()
		holds(t, ops.Sum(a.Load().Add(b.Load())), 2*workers)
	})
}
