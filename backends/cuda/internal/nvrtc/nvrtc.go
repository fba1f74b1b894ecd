// Package nvrtc compiles CUDA C++ with NVIDIA's run-time compiler. It needs no GPU and no driver.
package nvrtc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/internal/driver"
)

// Compiler is an installation of NVRTC.
type Compiler struct {
	path string
	file fs.FileInfo
}

// Identity changes whenever the installation does, for the keys of caches.
func (c *Compiler) Identity() string {
	return fmt.Sprint(c.path, " ", c.file.Size(), " ", c.file.ModTime().UnixNano())
}

// Compile returns a cubin for an architecture, since a driver refuses the PTX of a later NVRTC. It
// returns PTX if options ask for that, or if the architecture is newer than NVRTC. If the source or
// the options are at fault, the error is a driver.Error with a log.
func (c *Compiler) Compile(source string, arch int, options []string) ([]byte, error) {
	l, err := load(c.path)
	if err != nil {
		return nil, fmt.Errorf("%w: loading %s: %w", driver.ErrUnsupported, c.path, err)
	}
	options = slices.Clone(options)
	if !slices.ContainsFunc(options, regexp.MustCompile(`^\s*(-arch|--gpu-architecture)\b`).MatchString) {
		target, err := l.target(arch)
		if err != nil {
			return nil, err
		}
		options = append(options, "-arch="+target)
	}
	if folder := c.headers(); folder != "" {
		options = append(options, "-I"+folder)
	}
	return l.compile(source, options)
}

// library is the entry points of an installation.
type library struct {
	version, errorString, archCount, archs, create, build, destroy *native.Function
	log, cubin, ptx                                                output
}

// output is a pair of functions that give the size and the bytes of something that a program has.
type output struct{ size, get *native.Function }

// load loads a library, which takes no time once it has been done.
func load(path string) (*library, error) {
	opened, err := native.Open(native.Names{runtime.GOOS: {path}})
	if err != nil {
		return nil, err
	}
	var t native.Table
	outputOf := func(name string) output { return output{t.Declare(name + "Size"), t.Declare(name)} }
	l := &library{
		version:     t.Declare("nvrtcVersion"),
		errorString: t.Declare("nvrtcGetErrorString"),
		archCount:   t.Declare("nvrtcGetNumSupportedArchs"),
		archs:       t.Declare("nvrtcGetSupportedArchs"),
		create:      t.Declare("nvrtcCreateProgram"),
		build:       t.Declare("nvrtcCompileProgram"),
		destroy:     t.Declare("nvrtcDestroyProgram"),
		log:         outputOf("nvrtcGetProgramLog"),
		cubin:       outputOf("nvrtcGetCUBIN"),
		ptx:         outputOf("nvrtcGetPTX"),
	}
	if err := t.Find(opened.Symbol); err != nil {
		return nil, err
	}
	var major, minor int32
	err = l.call(l.version, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	// NVRTC opens its second half by name alone, which fails off the loader's path unless that is loaded already.
	folder := filepath.Dir(path)
	_, _ = native.Open(native.Names{ // a build says so if it is missing
		"linux":   {filepath.Join(folder, fmt.Sprintf("libnvrtc-builtins.so.%d.%d", major, minor))},
		"windows": {filepath.Join(folder, fmt.Sprintf("nvrtc-builtins64_%d%d.dll", major, minor))},
	})
	return l, err
}

// kinds has the kind of each NVRTC_ERROR_… that has one.
var kinds = map[int]error{
	1: driver.ErrOutOfMemory, // OUT_OF_MEMORY
	5: driver.ErrBuild,       // INVALID_OPTION
	6: driver.ErrBuild,       // COMPILATION
}

// call runs f. Pointers that are converted in the argument list stay in place until it returns.
//
//go:uintptrescapes
func (l *library) call(f *native.Function, args ...uintptr) error {
	code := int(int32(f.Apply(args)))
	if code == 0 {
		return nil
	}
	name := l.errorString.Call(uintptr(code))
	return &driver.Error{Call: f.Name, Code: code, Name: native.StringAt(*(**byte)(unsafe.Pointer(&name))), Kind: kinds[code]}
}

// target returns the name of an architecture, or else that of the latest PTX which runs on it.
func (l *library) target(arch int) (string, error) {
	var count int32
	if err := l.call(l.archCount, uintptr(unsafe.Pointer(&count))); err != nil {
		return "", err
	}
	known := make([]int32, count) // in rising order
	if err := l.call(l.archs, uintptr(unsafe.Pointer(unsafe.SliceData(known)))); err != nil {
		return "", err
	}
	switch i, found := slices.BinarySearch(known, int32(arch)); {
	case found:
		return fmt.Sprint("sm_", arch), nil
	case i > 0:
		return fmt.Sprint("compute_", known[i-1]), nil
	}
	return "", fmt.Errorf("%w: this NVRTC has dropped sm_%d; install an older one", driver.ErrUnsupported, arch)
}

func (l *library) compile(source string, options []string) ([]byte, error) {
	var program uintptr
	err := l.call(l.create, uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(native.CString(source))),
		uintptr(unsafe.Pointer(native.CString("kernel.cu"))), 0, 0, 0)
	if err != nil {
		return nil, err
	}
	defer func() { l.destroy.Call(uintptr(unsafe.Pointer(&program))) }()

	list := make([]*byte, len(options))
	for i, option := range options {
		list[i] = native.CString(option)
	}
	err = l.call(l.build, program, uintptr(len(list)), uintptr(unsafe.Pointer(unsafe.SliceData(list))))
	if e, ok := errors.AsType[*driver.Error](err); ok {
		log, _ := l.read(l.log, program) // the first error matters more
		e.Log = native.StringIn(log)
		return nil, e
	}
	if cubin, err := l.read(l.cubin, program); err != nil || len(cubin) > 0 {
		return cubin, err
	}
	ptx, err := l.read(l.ptx, program)
	return bytes.TrimRight(ptx, "\x00"), err
}

func (l *library) read(o output, program uintptr) ([]byte, error) {
	var size uintptr
	if err := l.call(o.size, program, uintptr(unsafe.Pointer(&size))); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	return data, l.call(o.get, program, uintptr(unsafe.Pointer(&data[0])))
}
