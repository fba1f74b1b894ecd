// Package irtest tests an emitter against the interpreter, on small kernels that between them
// use every instruction and have no unspecified result.
package irtest

import (
	"fmt"
	"math"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
)

// Target says which kernels a back end takes.
type Target struct {
	// VectorBytes bounds the size of a value. Lane counts are the powers of two that fit, and 1.
	VectorBytes int
	// Threads is the size of a workgroup; 0 means 1. More than one adds barriers.
	Threads int
	// Subgroup is the number of threads that can exchange values, if any. It divides Threads.
	Subgroup int
}

// Case is a kernel with its arguments.
type Case struct {
	Name   string // family/…, such as op/add/float32x8
	Kernel *ir.Kernel
	Groups int
	Args   []interp.Arg
}

// Cases returns the kernels for a target. They are the same on every call.
func Cases(target Target) []Case {
	s := &suite{Target: target}
	s.Threads = max(s.Threads, 1)
	s.arithmetic()
	s.conversions()
	s.lanewise()
	s.memory()
	s.atomics()
	s.control()
	s.cooperation()
	s.random()
	return s.cases
}

// Runner runs groups 0 to groups-1 of a kernel, and leaves the results in the buffers of args.
type Runner func(k *ir.Kernel, groups int, args []interp.Arg) error

// Interpret is the Runner that others are compared with.
func Interpret(k *ir.Kernel, groups int, args []interp.Arg) error {
	p, err := interp.New(k)
	for group := 0; group < groups && err == nil; group++ {
		err = p.Run(group, args)
	}
	return err
}

// Check runs c on copies of its arguments, and reports the first element of any buffer in which
// run differs from the interpreter. All NaNs count as equal. Buffers are aligned to 64 bytes.
func Check(c Case, run Runner) error {
	want, got := clone(c.Args), clone(c.Args)
	if err := Interpret(c.Kernel, c.Groups, want); err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	if err := run(c.Kernel, c.Groups, got); err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	for p, param := range c.Kernel.Params {
		if param.Memory == nil {
			continue
		}
		elem := param.Memory.Elem
		if elem == dtype.Bool {
			elem = dtype.Uint8 // a stored true must be exactly 1
		}
		for i := range len(want[p].Data) / elem.Size() {
			w, g := dtype.Load(elem, want[p].Data, i), dtype.Load(elem, got[p].Data, i)
			wf, gf := dtype.ToFloat(elem, w), dtype.ToFloat(elem, g)
			if w != g && (!math.IsNaN(wf) || !math.IsNaN(gf)) {
				return fmt.Errorf("%s: p%d[%d] is %v (%#x), want %v (%#x)", c.Name, p, i, gf, g, wf, w)
			}
		}
	}
	return nil
}
