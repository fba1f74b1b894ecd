//go:build unix

package amd64

import (
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
	"github.com/weft/weft/internal/ir/irtest"
)

// fenced returns a copy of data that ends at a page which cannot be touched.
func fenced(data []byte) (buffer []byte, free func(), err error) {
	page := os.Getpagesize()
	end := (len(data) + page) / page * page
	pages, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, err
	}
	buffer = pages[end-len(data) : end]
	copy(buffer, data)
	return buffer, func() { _ = unix.Munmap(pages) }, unix.Mprotect(pages[end:], unix.PROT_NONE)
}

func promisesAlignment(k *ir.Kernel) (aligned bool) {
	k.Body.Walk(func(v *ir.Value) { aligned = aligned || v.Access != nil && v.Access.Aligned })
	return aligned
}

func runner(isa ISA) irtest.Runner {
	return func(k *ir.Kernel, groups int, args []interp.Arg) error {
		code, err := Compile(k, isa)
		if err != nil {
			return err
		}
		words := make([]uint64, len(args)+1)
		for i, arg := range args {
			if words[i] = arg.Bits; k.Params[i].Memory == nil {
				continue
			}
			buffer := arg.Data
			if !promisesAlignment(k) {
				var free func()
				if buffer, free, err = fenced(arg.Data); err != nil {
					return err
				}
				defer free()
				defer copy(arg.Data, buffer)
			}
			words[i] = uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buffer))))
		}
		scratch, free, err := fenced(make([]byte, code.ScratchBytes))
		if err != nil {
			return err
		}
		defer free()
		for group := range groups {
			code.Run(&words[0], group, &scratch[0])
		}
		return nil
	}
}

func TestAgreesWithInterpreter(t *testing.T) {
	eachISA(t, func(t *testing.T, isa ISA) {
		cases := irtest.Cases(irtest.Target{VectorBytes: isa.VectorBytes()})
		require.NotEmpty(t, cases)
		for _, c := range cases {
			if !hasTwoLanes(c.Kernel) {
				t.Run(c.Name, func(t *testing.T) { assert.NoError(t, irtest.Check(c, runner(isa))) })
			}
		}
	})
}

func hasTwoLanes(k *ir.Kernel) (found bool) {
	k.Body.Walk(func(v *ir.Value) { found = found || v.Type.Lanes == 2 })
	return found
}
