// Package kerneltest runs the cases of package irtest on a GPU back end's device.
package kerneltest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
	"github.com/weft/weft/internal/ir/irtest"
)

// Cases returns irtest's cases, and those that only a GPU's emitter takes.
func Cases(target irtest.Target) []irtest.Case {
	return slices.Concat(irtest.Cases(target), constantDivisors(), unusualAccesses())
}

// Check compiles the cases together, and holds the result of each to the interpreter's.
func Check(t *testing.T, d driver.Device, cases []irtest.Case) {
	t.Helper()
	check := irtest.Check
	if flushes(t, d) {
		// Random programs make subnormals of integers, and go on to use them.
		cases = slices.DeleteFunc(cases, func(c irtest.Case) bool { return strings.HasPrefix(c.Name, "random/") })
		for _, c := range cases {
			dropSubnormals(c.Kernel)
		}
		check = checkFlushed
	}
	require.NotEmpty(t, cases)
	var kernels []*ir.Kernel
	for _, c := range cases {
		kernels = append(kernels, c.Kernel)
	}
	programs, err := d.Compile(kernels)
	require.NoError(t, err)
	for i, c := range cases {
		assert.NoError(t, check(c, Runner(d, programs[i])))
		require.NoError(t, d.Sync(), "%s left the device unusable", c.Name)
	}
}

// Runner returns what runs a compiled kernel on d.
func Runner(d driver.Device, program driver.Program) irtest.Runner {
	return func(k *ir.Kernel, groups int, args []interp.Arg) (err error) {
		call := driver.Call{Launch: fusion.Launch{Kernel: k, Groups: groups}, Program: program}
		memory := make([]driver.Memory, len(args))
		for i, arg := range args {
			call.Args = append(call.Args, fusion.Arg{Slot: -1, Bits: arg.Bits})
			if len(arg.Data) == 0 {
				continue
			}
			call.Args[i].Buffer = &fusion.Buffer{ID: i}
			if memory[i], err = d.Alloc(len(arg.Data)); err != nil {
				return err
			}
			defer d.Free(memory[i])
			if err := d.Upload(memory[i], arg.Data); err != nil {
				return err
			}
		}
		if err := d.Run(context.Background(), []driver.Call{call}, memory, nil); err != nil {
			return err
		}
		for i, arg := range args {
			if err := d.Download(arg.Data, memory[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// constantDivisors divides the extremes, the neighbours of the divisor and noise by constants.
func constantDivisors() (cases []irtest.Case) {
	const n = 256
	for _, elem := range []dtype.DType{dtype.Int32, dtype.Uint32, dtype.Int64, dtype.Uint64} {
		lo, hi := dtype.Limits(elem)
		for _, d := range []uint64{0, 2, 3, 7, 10, 64, 641, 65537, hi / 2, hi/2 + 1, hi/2 + 2, hi, lo + 1, ^uint64(0)} {
			data := noise(2 * n * elem.Size())
			for i, x := range []uint64{0, 1, lo, lo + 1, hi, hi - 1, d, d - 1, d + 1, -d, 1 - d, ^d, ^uint64(0)} {
				dtype.Store(elem, data, i, x)
			}
			b := ir.NewBuilder("divide", n)
			m := b.Buffer(elem)
			x := m.At(b.Thread()).Load()
			m.At(b.Thread()).Store(x.Div(d))
			m.At(b.Thread().Add(n)).Store(x.Rem(d))
			cases = append(cases, irtest.Case{
				Name: fmt.Sprint("divide/", elem, "/", d), Kernel: b.Finish(), Groups: 1, Args: []interp.Arg{{Data: data}},
			})
		}
	}
	return cases
}

// unusualAccesses copies aligned vectors through shared memory, with lane counts that need not be
// powers of two and a displacement too large for an instruction.
func unusualAccesses() (cases []irtest.Case) {
	const threads, far = 8, 3 << 36
	for _, elem := range dtype.All {
		for _, lanes := range []int{2, 3, 6, 12, 32} {
			b := ir.NewBuilder("copy", threads)
			in, out, shared := b.Buffer(elem), b.Buffer(elem), b.Shared(elem, threads*lanes)
			i := b.Thread().Convert(dtype.Int64).Mul(lanes)
			distant := i.Add(b.Param(ir.I64)).Add(uint64(far))
			at := func(m *ir.Memory, index *ir.Value) ir.Place { return m.At(index).Lanes(lanes).Aligned(true) }
			at(shared, distant).Store(at(in, distant).Masked(b.Thread().Ne(3)).Load())
			at(out, i).Streaming(true).Store(at(shared, i).Load())
			bytes := threads * lanes * elem.Size()
			cases = append(cases, irtest.Case{
				Name: fmt.Sprint("copy/", elem, "x", lanes), Kernel: b.Finish(), Groups: 1,
				Args: []interp.Arg{{Data: noise(bytes)}, {Data: make([]byte, bytes)}, {Bits: ^uint64(far - 1)}},
			})
		}
	}
	return cases
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}
