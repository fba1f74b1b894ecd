// Package cl calls OpenCL through the system's loader, which it opens at run time and without cgo.
// It needs the entry points of version 1.2, and uses later ones only where a device reports them.
//
// Everything may be called from any goroutine, except that a Kernel is for one at a time.
package cl

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/internal/driver"
)

var library = native.Names{
	"linux":   {"libOpenCL.so.1", "libOpenCL.so"},
	"darwin":  {"/System/Library/Frameworks/OpenCL.framework/OpenCL"},
	"windows": {"OpenCL.dll"},
}

var functions native.Table

var load = sync.OnceValue(func() error {
	loader, err := native.Open(library)
	if err != nil {
		return fmt.Errorf("the OpenCL loader is missing: %w", err)
	}
	if err := functions.Find(loader.Symbol); err != nil {
		return fmt.Errorf("the OpenCL loader is older than 1.2: %w", err)
	}
	return nil
})

// call runs a function that returns a status. Pointers that are converted in the argument list stay
// in place until it returns.
//
//go:uintptrescapes
func call(f *native.Function, args ...uintptr) error {
	if f.Address == 0 {
		return missing(f)
	}
	return check(f, Code(f.Apply(args)))
}

// create is call for a function that returns an object, and its status through a last argument.
//
//go:uintptrescapes
func create[T ~uintptr](f *native.Function, args ...uintptr) (T, error) {
	if f.Address == 0 {
		return 0, missing(f)
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	code := new(Code)
	object := f.Apply(append(args, pin(&pins, code)))
	return T(object), check(f, *code)
}

func missing(f *native.Function) error {
	return fmt.Errorf("%w: its OpenCL has no %s", driver.ErrUnsupported, f.Name)
}

// pin returns the address of *p, or 0 for nil. It stays in place until pins lets go.
func pin[T any](pins *runtime.Pinner, p *T) uintptr {
	if p != nil {
		pins.Pin(p)
	}
	return uintptr(unsafe.Pointer(p))
}

// first returns a pointer to the start of s, or nil if that is empty, as OpenCL wants its lists.
func first[T any](s []T) *T {
	if len(s) == 0 {
		return nil
	}
	return &s[0]
}

func flag(set bool) uintptr {
	if set {
		return 1
	}
	return 0
}

// query reads the properties of an object through one of the clGet...Info functions. It keeps the
// first error, and gives zeros where there was one.
type query struct {
	f      *native.Function
	object []uintptr // the arguments before the property's name
	err    error
}

func ask(f *native.Function, object ...uintptr) *query { return &query{f: f, object: object} }

// read fills bytes at p with a property, and returns the size of all of it.
func (q *query) read(name uintptr, bytes int, p unsafe.Pointer) int {
	var pins runtime.Pinner
	defer pins.Unpin()
	size := new(int)
	if q.err == nil {
		q.err = call(q.f, append(q.object, name, uintptr(bytes), pin(&pins, (*byte)(p)), pin(&pins, size))...)
	}
	return *size
}

// value returns a property of a fixed size. A size_t is an int, and a cl_bool a uint32.
func value[T any](q *query, name uintptr) (v T) {
	q.read(name, int(unsafe.Sizeof(v)), unsafe.Pointer(&v))
	return v
}

// list returns a property that is an array.
func list[T any](q *query, name uintptr) []T {
	size := int(unsafe.Sizeof(*new(T)))
	values := make([]T, q.read(name, 0, nil)/size)
	if len(values) > 0 {
		q.read(name, len(values)*size, unsafe.Pointer(&values[0]))
	}
	return values
}

func (q *query) text(name uintptr) string { return native.StringIn(list[byte](q, name)) }
