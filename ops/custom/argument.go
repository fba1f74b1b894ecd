package custom

import (
	"fmt"
	"math"
	"reflect"

	"github.com/x448/float16"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/command"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/userkernel"
	"github.com/weft/weft/tensor"
)

// bind checks a call, and returns it with the bits of each scalar. It leaves each slice's argument to a function.
// The caller gives the error its kind.
func bind(k *userkernel.Kernel, grid backends.Grid, args []any, o Option, slice func(i int) error) (*userkernel.Call, []uint64, error) {
	if len(args) != len(k.Params) {
		return nil, nil, fmt.Errorf("it takes %d arguments, not %d", len(k.Params), len(args))
	}
	values := make([]uint64, len(args))
	for i, p := range k.Params {
		var err error
		if p.Kind == program.Slice {
			err = slice(i)
		} else {
			values[i], err = bitsOf(args[i], p.Type)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("argument %s %w", p.Name, err)
		}
	}
	call, err := k.Call(command.Grid(grid), values, !o.unchecked)
	return call, values, err
}

func bufferOf(arg any, want dtype.DType) (*command.Buffer, error) {
	typed, ok := arg.(backends.AnyBuffer)
	if !ok {
		return nil, fmt.Errorf("is %T, not a buffer", arg)
	}
	b := command.Untyped(typed)
	if elem := b.Object().Elem(); elem != nil && (dtypeOf(elem) != want || int(elem.Size()) != want.Size()) {
		return nil, fmt.Errorf("holds %v, not %v", elem, want)
	}
	return b, nil
}

func bitsOf(arg any, want dtype.DType) (uint64, error) {
	v := reflect.ValueOf(arg)
	if arg == nil || dtypeOf(v.Type()) != want {
		return 0, fmt.Errorf("is %T, not %v", arg, want)
	}
	switch {
	case want == dtype.Float16:
		return uint64(math.Float32bits(float16.Frombits(uint16(v.Uint())).Float32())), nil
	case want == dtype.BFloat16:
		return v.Uint() << 16, nil
	case v.CanFloat():
		bits, _ := dtype.FromFloat(want, v.Float())
		return bits, nil
	case v.CanInt():
		return uint64(v.Int()), nil
	case v.CanUint():
		return v.Uint(), nil
	case v.Bool():
		return 1, nil
	}
	return 0, nil
}

// dtypes has the type that a kernel knows each kind by. Its int and uint have 64 bits on any host.
var dtypes = [reflect.UnsafePointer + 1]dtype.DType{
	reflect.Bool: dtype.Bool, reflect.Float32: dtype.Float32, reflect.Float64: dtype.Float64,
	reflect.Int8: dtype.Int8, reflect.Int16: dtype.Int16, reflect.Int32: dtype.Int32, reflect.Int64: dtype.Int64, reflect.Int: dtype.Int64,
	reflect.Uint8: dtype.Uint8, reflect.Uint16: dtype.Uint16, reflect.Uint32: dtype.Uint32, reflect.Uint64: dtype.Uint64, reflect.Uint: dtype.Uint64,
}

// dtypeOf returns dtype.Invalid for a type that no kernel takes.
func dtypeOf(t reflect.Type) dtype.DType {
	switch t {
	case reflect.TypeFor[float16.Float16]():
		return dtype.Float16
	case reflect.TypeFor[tensor.BFloat16]():
		return dtype.BFloat16
	}
	return dtypes[t.Kind()]
}
