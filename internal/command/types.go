package command

import (
	"reflect"
	"slices"
	"unsafe"
)

var (
	// sized are the kinds that every kernel language has, with the same size.
	sized = []reflect.Kind{
		reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64,
		reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128,
	}
	// plain are the kinds that hold no pointer.
	plain = append([]reflect.Kind{reflect.Bool, reflect.Int, reflect.Uint, reflect.Uintptr}, sized...)
)

// stray returns a part of t that is not made of the given kinds, or nil.
func stray(t reflect.Type, kinds []reflect.Kind) reflect.Type {
	switch t.Kind() {
	case reflect.Array:
		return stray(t.Elem(), kinds)
	case reflect.Struct:
		for i := range t.NumField() {
			if part := stray(t.Field(i).Type, kinds); part != nil {
				return part
			}
		}
		return nil
	}
	if slices.Contains(kinds, t.Kind()) {
		return nil
	}
	return t
}

// checkElem refuses a type that device memory cannot hold.
func checkElem(t reflect.Type) error {
	switch {
	case stray(t, plain) != nil:
		return badArgument("%v holds a pointer", t)
	case t.Size() == 0:
		return badArgument("%v has no size", t)
	}
	return nil
}

// valueBytes returns a copy of a value that a kernel can take.
func valueBytes(v reflect.Value) ([]byte, error) {
	if err := checkElem(v.Type()); err != nil {
		return nil, err
	}
	if part := stray(v.Type(), sized); part != nil {
		return nil, badArgument("a kernel does not know the size of Go's %v; use a type such as int32", part)
	}
	copied := reflect.New(v.Type())
	copied.Elem().Set(v)
	return unsafe.Slice((*byte)(copied.UnsafePointer()), v.Type().Size()), nil
}

// sliceBytes returns the memory of a slice.
func sliceBytes(v reflect.Value) ([]byte, error) {
	elem := v.Type().Elem()
	if err := checkElem(elem); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(elem.Size())), nil
}

// overlap reports whether two slices share a byte.
func overlap(a, b []byte) bool {
	start := func(s []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }
	return start(a) < start(b)+uintptr(len(b)) && start(b) < start(a)+uintptr(len(a))
}
