package irtest

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
)

var (
	integers = []dtype.DType{dtype.Int32, dtype.Uint32, dtype.Int64, dtype.Uint64}
	floats   = []dtype.DType{dtype.Float32, dtype.Float64}
	numbers  = slices.Concat(integers, floats)
	scalars  = slices.Concat(numbers, []dtype.DType{dtype.Bool})
)

type suite struct {
	Target
	cases []Case
}

// types returns the types of the given elements in every lane count that the target has.
func (s *suite) types(elems ...dtype.DType) (types []ir.Type) {
	for _, elem := range elems {
		for lanes := 1; lanes == 1 || s.fits(elem, lanes); lanes *= 2 {
			types = append(types, ir.Type{Elem: elem, Lanes: lanes})
		}
	}
	return types
}

func (s *suite) fits(elem dtype.DType, lanes int) bool {
	return lanes == 1 || lanes*max(elem.Size(), 4) <= s.VectorBytes
}

// draft is a case being built. Each thread of each group is a worker, with elements of its own.
type draft struct {
	*ir.Builder
	rng             *rand.Rand
	args            []interp.Arg
	workers         int
	worker          *ir.Value
	inputs, outputs map[dtype.DType]*ir.Memory
}

// add builds a case with enough workers of the given lanes for every pair of edge values.
func (s *suite) add(name string, lanes int, build func(d *draft)) {
	const elements = 1024
	groups := max(2, elements/(lanes*s.Threads))
	d := &draft{
		Builder: ir.NewBuilder("test", s.Threads),
		rng:     rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(name))))),
		workers: groups * s.Threads,
		inputs:  map[dtype.DType]*ir.Memory{},
		outputs: map[dtype.DType]*ir.Memory{},
	}
	d.worker = d.Group()
	if s.Threads > 1 {
		d.worker = d.worker.Mul(s.Threads).Add(d.Thread())
	}
	build(d)
	s.cases = append(s.cases, Case{Name: name, Kernel: d.Finish(), Groups: groups, Args: d.args})
}

// each adds a case for each type.
func (s *suite) each(family string, types []ir.Type, build func(d *draft, t ir.Type)) {
	for _, t := range types {
		s.add(fmt.Sprintf("%s/%v", family, t), t.Lanes, func(d *draft) { build(d, t) })
	}
}

// buffer adds a buffer of n arbitrary elements.
func (d *draft) buffer(elem dtype.DType, n int) *ir.Memory {
	m := d.Buffer(elem)
	d.args = append(d.args, interp.Arg{})
	d.extend(m, n, func(int) uint64 { return d.arbitrary(elem) })
	return m
}

// extend appends n elements to a buffer and returns the index of the first.
func (d *draft) extend(m *ir.Memory, n int, element func(i int) uint64) int {
	data := &d.args[m.Param].Data
	first := len(*data) / m.Elem.Size()
	*data = append(*data, make([]byte, n*m.Elem.Size())...)
	for i := range n {
		dtype.Store(m.Elem, *data, first+i, element(i))
	}
	return first
}

// column gives each worker a fresh place for a t. Columns share buffers, to keep arguments few.
func (d *draft) column(buffers map[dtype.DType]*ir.Memory, t ir.Type, element func(i int) uint64) ir.Place {
	if buffers[t.Elem] == nil {
		buffers[t.Elem] = d.buffer(t.Elem, 0)
	}
	first := d.extend(buffers[t.Elem], d.workers*t.Lanes, element)
	return buffers[t.Elem].At(d.worker.Mul(t.Lanes).Add(first)).Lanes(t.Lanes)
}

// input loads an arbitrary value.
func (d *draft) input(t ir.Type) *ir.Value {
	return d.column(d.inputs, t, func(int) uint64 { return d.arbitrary(t.Elem) }).Load()
}

// below loads integers in [0, n).
func (d *draft) below(t ir.Type, n int) *ir.Value {
	return d.column(d.inputs, t, func(int) uint64 { return d.rng.Uint64N(uint64(n)) }).Load()
}

// pair loads two values that run through every pair of edge values, and then arbitrary ones.
func (d *draft) pair(t ir.Type) (x, y *ir.Value) {
	edge := edges[t.Elem]
	load := func(stride int) *ir.Value {
		return d.column(d.inputs, t, func(i int) uint64 {
			if i < len(edge)*len(edge) {
				return edge[i/stride%len(edge)]
			}
			return d.arbitrary(t.Elem)
		}).Load()
	}
	return load(1), load(len(edge))
}

func (d *draft) param(elem dtype.DType) *ir.Value {
	d.args = append(d.args, interp.Arg{Bits: d.register(elem)})
	return d.Param(ir.TypeOf(elem))
}

func (d *draft) output(values ...*ir.Value) {
	for _, v := range values {
		d.column(d.outputs, v.Type, func(int) uint64 { return 0x5a5a5a5a5a5a5a5a }).Store(v)
	}
}

// register returns the bits of an arbitrary value that a register can hold.
func (d *draft) register(elem dtype.DType) uint64 {
	if elem == dtype.Bool {
		return d.rng.Uint64N(2)
	}
	return d.arbitrary(elem)
}

// arbitrary returns an edge value, a value of modest size, or random bits.
func (d *draft) arbitrary(elem dtype.DType) uint64 {
	switch kind := d.rng.IntN(8); {
	case kind == 0 || elem == dtype.Bool:
		return pick(d, edges[elem])
	case elem.IsInteger():
		return dtype.Wrap(elem, uint64(int64(d.rng.Uint64())>>(d.rng.IntN(64)*(kind&1))))
	case kind > 1:
		bits, _ := dtype.FromFloat(elem, math.Ldexp(d.rng.NormFloat64(), d.rng.IntN(6*kind)-8))
		return bits
	}
	return d.rng.Uint64() >> (64 - 8*dtype.Compute(elem).Size())
}

func pick[T any](d *draft, from []T) T { return from[d.rng.IntN(len(from))] }

// edges holds the values of each type at which instructions go wrong.
var edges = func() map[dtype.DType][]uint64 {
	all := map[dtype.DType][]uint64{dtype.Bool: {0, 0, 0, 1, 0x80, 2}}
	for _, t := range dtype.All {
		lo, hi := dtype.Limits(t)
		switch {
		case t.IsInteger():
			for _, v := range []uint64{
				0, 1, 2, 3, 7, 255, 1 << 15, 1<<24 + 1, 1 << 31, 1<<32 - 1, 1 << 32, 1<<53 + 1, 1<<60 + 1<<36 + 1,
				1<<63 + 1<<39 + 1, lo, lo + 1, hi, hi - 1, math.MaxUint64, math.MaxUint64 - 6,
			} {
				all[t] = append(all[t], dtype.Wrap(t, v))
			}
		case t.IsFloat():
			all[t] = []uint64{lo, hi, 1, hi - 1, lo - 1}
			for _, v := range []float64{
				0, math.Copysign(0, -1), math.NaN(), 1, -1, 0.5, -0.5, 1.5, 2.5, -3.5, 0.5 - 0x1p-25, 0x1p23 + 1, 0x1p52 + 1,
				-0x1p-127, 0x1p-1023, 0x1p-25, 0x3p-25, 65520, 1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-11, 0x1p31, 0x1p63,
			} {
				bits, _ := dtype.FromFloat(t, v)
				all[t] = append(all[t], bits)
			}
		}
	}
	return all
}()

func clone(args []interp.Arg) []interp.Arg {
	const alignment = 64
	args = slices.Clone(args)
	for i, arg := range args {
		if n := len(arg.Data); n > 0 {
			room := make([]byte, n+alignment)
			skip := int(-uintptr(unsafe.Pointer(&room[0])) % alignment)
			args[i].Data = room[skip : skip+n : skip+n]
			copy(args[i].Data, arg.Data)
		}
	}
	return args
}

func scalarTypes(elems []dtype.DType) []ir.Type { return new(suite).types(elems...) }
