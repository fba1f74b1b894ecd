package spmd

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
)

// ErrIndex is in the error of a thread whose index or slice bounds were out of range.
var ErrIndex = errors.New("index out of range")

// indexError is the runtime's own message, as an ErrIndex.
type indexError struct{ error }

func (indexError) Is(target error) bool { return target == ErrIndex }

// panicError must be called from a deferred function, while the stack is still that of the panic.
func (t *Thread) panicError(cause any) error {
	err, ok := cause.(error)
	if !ok {
		err = fmt.Errorf("panic: %v", cause)
	} else if errors.As(err, new(runtime.Error)) && strings.Contains(err.Error(), "out of range") {
		err = indexError{err}
	}
	var stack [32]uintptr
	return t.errorAt(stack[:runtime.Callers(1, stack[:])], err)
}

// errorf returns an error at the call where the thread waits.
func (t *Thread) errorf(format string, args ...any) error {
	return t.errorAt(t.stop.stack[:], fmt.Errorf(format, args...))
}

func (t *Thread) errorAt(stack []uintptr, err error) error {
	return fmt.Errorf("%s: thread %s of block %s: %w", place(stack), point(t.Index()), point(t.Block()), err)
}

func (s stop) String() string {
	if s.reason == returned {
		return "has returned"
	}
	return fmt.Sprintf("waits in %s at %s", s.name, place(s.stack[:]))
}

func point(p [3]int) string { return fmt.Sprintf("(%d, %d, %d)", p[0], p[1], p[2]) }

// place returns the innermost file and line of a stack that are the user's.
func place(stack []uintptr) string {
	own := reflect.TypeFor[Thread]().PkgPath()
	language := path.Join(own, "../../kernels")
	for frames, more := runtime.CallersFrames(stack), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		within := func(pkg string) bool { return strings.HasPrefix(f.Function, pkg+".") }
		if !within(own) && !within(language) && !within("runtime") {
			return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
		}
	}
	return "an unknown line"
}
