// Package amd64 compiles kernels to x86-64 machine code, in process.
//
// A selector turns the IR into instructions on virtual registers. It lowers every value, and a
// pattern that looks through a value leaves it to be pruned. Loads are then folded into their
// readers, and package regalloc drives the emitter.
package amd64

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/weft/weft/backends/cpu/internal/execmem"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/ir"
)

// Code is a compiled kernel. Its pages are freed when it becomes unreachable.
type Code struct {
	// ScratchBytes is the size of the block that Run needs, for shared memory and spills. It is a
	// multiple of 64, and never zero.
	ScratchBytes int

	text    []byte // the executable instructions
	listing string
}

// Compile translates a valid kernel of one thread. Its vectors must have a power of two of lanes,
// at least four, and fit in a register.
func Compile(k *ir.Kernel, isa ISA) (*Code, error) {
	if isa == None || isa > hardware() {
		return nil, fmt.Errorf("amd64: kernel %s: instruction set %v: %w", k.Name, isa, errors.ErrUnsupported)
	}
	f, err := selectInstructions(k, isa)
	if err != nil {
		return nil, fmt.Errorf("amd64: kernel %s: %w", k.Name, err)
	}
	var text *listing
	if debug.On(debug.Code) {
		text = new(listing)
	}
	f.foldLoads(f.Prune())
	e := f.emit(f.Prune(), text)
	pages, err := execmem.Map(e.code)
	if err != nil {
		return nil, fmt.Errorf("amd64: kernel %s: %w", k.Name, err)
	}
	c := &Code{ScratchBytes: (e.scratchBytes + 63) &^ 63, text: pages[e.entry:]}
	if text != nil {
		c.listing = text.String()
	}
	runtime.AddCleanup(c, execmem.Free, pages)
	return c, nil
}

// Run runs one workgroup, without preemption. args points to one word for each parameter, and the
// caller keeps the buffers that they name alive. scratch is aligned to 64 bytes, and nothing else
// may use it meanwhile.
func (c *Code) Run(args *uint64, group int, scratch *byte) {
	call(&c.text[0], args, group, scratch)
	runtime.KeepAlive(c)
}

// Bytes returns a copy of the instructions.
func (c *Code) Bytes() []byte {
	defer runtime.KeepAlive(c)
	return append([]byte(nil), c.text...)
}

// Listing returns the instructions as text, if [debug.Code] was on when they were compiled.
func (c *Code) Listing() string { return c.listing }
