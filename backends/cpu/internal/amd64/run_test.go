//go:build unix

package amd64

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
	"github.com/weft/weft/internal/ir/irtest"
)

// fenced returns a copy of data that ends at a page which cannot be touched.
func fenced(data []byte) (buffer []byte, free func(), err error) {
	page := os.Getpagesize()
	end := (len(data) + page) / page * page
	pages, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, err
	}
	buffer = pages[end-len(data) : end]
	copy(buffer, data)
	return buffer, func() { _ = unix.Munmap(pages) }, unix.Mprotect(pages[end:], unix.PROT_NONE)
}

func promisesAlignment(k *ir.Kernel) (aligned bool) {
	k.Body.Walk(func(v *ir.Value) { aligned = aligned || v.Access != nil && v.Access.Aligned })
	return aligned
}

func runner(isa ISA) irtest.Runner {
	return func(k *ir.Kernel, groups int, args []interp.Arg) error {
		code, err := Compile(k, isa)
		if err != nil {
			return err
		}
		words := make([]uint64, len(args)+1)
		for i, arg := range args {
			if words[i] = arg.Bits; k.Params[i].Memory == nil {
				continue
			}
			buffer := arg.Data
			if !promisesAlignment(k) {
				var free func()
				if buffer, free, err = fenced(arg.Data); err != nil {
					return err
				}
				defer free()
				defer copy(arg.Data, buffer)
			}
			words[i] = uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buffer))))
		}
		scratch, free, err := fenced(make([]byte, code.ScratchBytes))
		if err != nil {
			return err
		}
		defer free()
		for group := range groups {
			code.Run(&words[0], group, &scratch[0])
		}
		return nil
	}
}

func TestAgreesWithInterpreter(t *testing.T) {
	eachISA(t, func(t *testing.T, isa ISA) {
		cases := irtest.Cases(irtest.Target{VectorBytes: isa.VectorBytes()})
		require.NotEmpty(t, cases)
		for _, c := range cases {
			if !hasTwoLanes(c.Kernel) {
				t.Run(c.Name, func(t *testing.T) { assert.NoError(t, irtest.Check(c, runner(isa))) })
			}
		}
	})
}

func hasTwoLanes(k *ir.Kernel) (found bool) {
	k.Body.Walk(func(v *ir.Value) { found = found || v.Type.Lanes == 2 })
	return found
}

// randomBuffer returns n float32s that are small integers.
func randomBuffer(rng *rand.Rand, n int) interp.Arg {
	var data []byte
	for range n {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(rng.IntN(17)-8)))
	}
	return interp.Arg{Data: data}
}

func check(t *testing.T, isa ISA, k *ir.Kernel, args ...interp.Arg) {
	t.Helper()
	require.NoError(t, ir.Verify(k))
	assert.NoError(t, irtest.Check(irtest.Case{Name: k.Name, Kernel: k, Groups: 1, Args: args}, runner(isa)))
}

func TestProductTiles(t *testing.T) {
	const depth, tiles = 8, 3
	eachISA(t, func(t *testing.T, isa ISA) {
		rng, lanes := rand.New(rand.NewPCG(1, 2)), isa.VectorBytes()/4
		for _, shape := range [][2]int{{6, 2}, {14, 2}, {6, 4}, {28, 1}, {12, 4}} {
			rows, columns := shape[0], tiles*shape[1]*lanes
			args := []interp.Arg{
				randomBuffer(rng, rows*depth), randomBuffer(rng, depth*columns), randomBuffer(rng, rows*columns),
				{Bits: depth}, {Bits: tiles}, {Bits: uint64(columns)},
			}
			for range 12 {
				args = append(args, interp.Arg{Bits: uint64(math.Float32bits(rng.Float32() + 0.5))})
			}
			check(t, isa, tile(rows, shape[1], lanes, 2), args...)
		}
	})
}

// Indices are random sums and products of counters, parameters and constants, in nested loops and
// branches, with more strides than a loop has cursors.
func TestIndexArithmetic(t *testing.T) {
	const middle = 1 << 13
	eachISA(t, func(t *testing.T, isa ISA) {
		rng := rand.New(rand.NewPCG(3, 4))
		data := randomBuffer(rng, 2*middle)
		for range 150 {
			b := ir.NewBuilder("index", 1)
			in, out := b.Buffer(dtype.Float32), b.Buffer(dtype.Float32)
			terms, sum := []*ir.Value{b.Param(ir.I32), b.Param(ir.I32)}, b.Var(b.Const(ir.F32, 0))
			term := func() *ir.Value {
				if rng.IntN(4) == 0 {
					return b.Const(ir.I32, rng.IntN(12)-3)
				}
				return terms[rng.IntN(len(terms))]
			}
			read := func() {
				index := term().Mul(term()).Add(term()).Mul(term()).Add(term())
				if rng.IntN(3) == 0 {
					index = index.Convert(dtype.Int64)
				}
				sum.Set(sum.Get().FMA(0.99, in.At(index.Add(middle)).Load()))
			}
			var nest func(depth int)
			nest = func(depth int) {
				b.For(term(), 6, []ir.Operand{1, 2, terms[0]}[rng.IntN(3)], func(i *ir.Value) {
					terms = append(terms, i, i)
					for range 8 {
						b.If([]*ir.Value{nil, nil, term().Lt(i)}[rng.IntN(3)], read)
					}
					if depth > 0 {
						nest(depth - 1)
						read()
					}
					terms = terms[:len(terms)-2]
				})
			}
			nest(rng.IntN(3))
			out.At(0).Store(sum.Get())
			check(t, isa, b.Finish(), data, randomBuffer(rng, 1), interp.Arg{Bits: 3}, interp.Arg{Bits: math.MaxUint64 - 1})
		}
	})
}

func TestDivisionByConstants(t *testing.T) {
	const n = 64
	eachISA(t, func(t *testing.T, isa ISA) {
		rng := rand.New(rand.NewPCG(5, 6))
		var data []byte
		for i := range uint64(n) {
			edges := []uint64{0, 1, 1 << 31, 1<<31 - 1, 1 << 63, 1<<63 - 1, math.MaxUint64, rng.Uint64(), rng.Uint64() >> i}
			data = binary.LittleEndian.AppendUint64(data, edges[i%9])
		}
		divisors := []uint64{0, 2, 3, 7, 641, 1 << 31, 1<<31 + 1, 1<<32 - 1, 1 << 63, 1<<63 + 1, math.MaxUint64 - 6, math.MaxUint64}
		for _, elem := range []dtype.DType{dtype.Int32, dtype.Uint32, dtype.Int64, dtype.Uint64} {
			for _, lanes := range []int{1, 4} {
				b := ir.NewBuilder(fmt.Sprintf("divide/%vx%d", elem, lanes), 1)
				in, out := b.Buffer(elem), b.Buffer(elem)
				b.For(0, n, lanes, func(i *ir.Value) {
					x := in.At(i).Lanes(lanes).Load()
					for j, d := range divisors {
						out.At(i.Add(2 * j * n)).Store(x.Div(d))
						out.At(i.Add((2*j + 1) * n)).Store(x.Rem(d))
					}
				})
				check(t, isa, b.Finish(), interp.Arg{Data: data}, interp.Arg{Data: make([]byte, 2*len(divisors)*len(data))})
			}
		}
	})
}

func TestVariableOutlivesItsBlock(t *testing.T) {
	eachISA(t, func(t *testing.T, isa ISA) {
		b := ir.NewBuilder("outlive", 1)
		data := b.Buffer(dtype.Float32)
		var first, last *ir.Var
		b.For(0, 4, 1, func(i *ir.Value) {
			b.If(i.Eq(0), func() { first = b.Var(data.At(7).Load()) })
			last = b.Var(data.At(i).Load().Add(first.Get()))
			data.At(i).Store(last.Get().Mul(3))
		})
		data.At(5).Store(last.Get())
		check(t, isa, b.Finish(), randomBuffer(rand.New(rand.NewPCG(7, 8)), 8))
	})
}
