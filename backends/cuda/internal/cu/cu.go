// Package cu calls NVIDIA's driver API.
//
// The driver finds its context through the calling thread. So, apart from [Devices] and the
// methods of [Device] and [Context], everything here must be called inside [Context.Do].
package cu

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/internal/driver"
)

// function is an entry point that returns a CUresult.
type function struct{ *native.Function }

var functions native.Table

// declare names an entry point for load to find. Where cuda.h maps a name to a _v2 symbol, the
// plain symbol still exists, with the 32-bit signature of old.
func declare(name string) function { return function{functions.Declare(name)} }

// declareOptional names an entry point that old drivers lack. Calling it there is an error.
func declareOptional(name string) function { return function{functions.Optional(name)} }

var (
	cuInit           = declare("cuInit")
	cuGetErrorName   = declare("cuGetErrorName")
	cuGetErrorString = declare("cuGetErrorString")
)

var load = sync.OnceValue(func() error {
	library, err := native.Open(native.Names{"linux": {"libcuda.so.1"}, "windows": {"nvcuda.dll"}})
	if err != nil {
		return fmt.Errorf("install the NVIDIA driver (no toolkit is needed): %w", err)
	}
	if err := functions.Find(library.Symbol); err != nil {
		return fmt.Errorf("install a newer NVIDIA driver: %w", err)
	}
	return cuInit.call(0)
})

// call runs f. Pointers that are converted in the argument list stay in place until it returns.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) error { return f.apply(args) }

// apply is call without its allocation. Whatever args points to must be alive and on the heap.
func (f function) apply(args []uintptr) error {
	if f.Address == 0 {
		return fmt.Errorf("%w: the NVIDIA driver has no %s; install a newer one", driver.ErrUnsupported, f.Name)
	}
	if code := int(int32(f.Apply(args))); code != 0 {
		return &driver.Error{
			Call: f.Name, Code: code, Name: cuGetErrorName.describe(code), Text: cuGetErrorString.describe(code), Kind: kinds[code],
		}
	}
	return nil
}

// kinds has the kind of each CUDA_ERROR_… that has one.
var kinds = map[int]error{
	1:   driver.ErrArgument,    // INVALID_VALUE
	2:   driver.ErrOutOfMemory, // OUT_OF_MEMORY
	209: driver.ErrBuild,       // NO_BINARY_FOR_GPU
	218: driver.ErrBuild,       // INVALID_PTX
	222: driver.ErrBuild,       // UNSUPPORTED_PTX_VERSION
	500: driver.ErrArgument,    // NOT_FOUND
	701: driver.ErrArgument,    // LAUNCH_OUT_OF_RESOURCES
	801: driver.ErrUnsupported, // NOT_SUPPORTED
}

// describe returns the text that f, which is cuGetErrorName or cuGetErrorString, has for a code.
func (f function) describe(code int) string {
	var text *byte
	if int32(f.Call(uintptr(code), uintptr(unsafe.Pointer(&text)))) != 0 || text == nil {
		return "unknown error"
	}
	return native.StringAt(text)
}
