// Package cu calls NVIDIA's driver API, which it loads at run time and without cgo.
//
// The driver finds its context through the calling thread. So, apart from [Devices], [Version] and
// the methods of [Device] and [Context], everything here must be called inside [Context.Do].
package cu

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"unsafe"
)

// function is an entry point of the driver.
type function struct {
	name     string
	address  uintptr
	optional bool
}

var functions []*function

// declare names an entry point for load to find. Where cuda.h maps a name to a _v2 symbol, the
// plain symbol still exists, with the 32-bit signature of old.
func declare(name string) *function {
	f := &function{name: name}
	functions = append(functions, f)
	return f
}

// declareOptional names an entry point that old drivers lack. Calling it there is an error.
func declareOptional(name string) *function {
	f := declare(name)
	f.optional = true
	return f
}

var (
	cuInit           = declare("cuInit")
	cuGetErrorName   = declare("cuGetErrorName")
	cuGetErrorString = declare("cuGetErrorString")
)

var load = sync.OnceValue(func() error {
	lookup, err := openLibrary()
	if err != nil {
		return err
	}
	for _, f := range functions {
		if f.address, err = lookup(f.name); err != nil && !f.optional {
			return fmt.Errorf("the NVIDIA driver has no %s; install a newer one: %w", f.name, err)
		}
	}
	return cuInit.call(0)
})

// call runs f. Pointers that are converted in the argument list stay in place until it returns.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) error { return f.apply(args) }

// apply is call without its allocation. Whatever args points to must be alive and on the heap.
func (f *function) apply(args []uintptr) error {
	if f.address == 0 {
		return fmt.Errorf("the NVIDIA driver has no %s; install a newer one", f.name)
	}
	if code := Code(invoke(f.address, args)); code != 0 {
		return &Error{Call: f.name, Code: code, Name: cuGetErrorName.describe(code), Text: cuGetErrorString.describe(code)}
	}
	return nil
}

// Code is a CUresult.
type Code int32

// OutOfMemory is CUDA_ERROR_OUT_OF_MEMORY.
const OutOfMemory Code = 2

// Error is a call that failed.
type Error struct {
	Call string
	Code Code
	Name string // of the code, as in cuda.h
	Text string // the driver's description of the code
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s (%d): %s", e.Call, e.Name, e.Code, e.Text) }

// Failed reports whether err is an Error with the given code.
func Failed(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// describe returns the text that f, which is cuGetErrorName or cuGetErrorString, has for a code.
func (f *function) describe(code Code) string {
	var text *byte
	if f.status(uintptr(code), uintptr(unsafe.Pointer(&text))) != 0 || text == nil {
		return "unknown error"
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(text, n))
}

// status is call for the functions that build an Error, whose own failure must not build another.
//
//go:uintptrescapes
func (f *function) status(args ...uintptr) Code { return Code(invoke(f.address, args)) }

// cString returns s with the zero byte that ends a C string.
func cString(s string) []byte { return append([]byte(s), 0) }

// goString returns the C string in a buffer.
func goString(buffer []byte) string {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(text)
}
