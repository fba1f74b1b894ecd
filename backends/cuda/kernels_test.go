package cuda

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
	"github.com/weft/weft/internal/ir/irtest"
)

func TestKernelsMatchTheInterpreter(t *testing.T) {
	for _, oldest := range []bool{false, true} {
		t.Run(fmt.Sprint("oldest instructions=", oldest), func(t *testing.T) {
			d := openGPU(t)
			if oldest {
				d.compiler.properties.Major, d.compiler.properties.Minor = 5, 0
			}
			cases := irtest.Cases(irtest.Target{VectorBytes: 64, Threads: 64, Subgroup: 32})
			var kernels []*ir.Kernel
			for _, c := range cases {
				kernels = append(kernels, c.Kernel)
			}
			programs, err := d.Compile(kernels)
			require.NoError(t, err)
			for i, c := range cases {
				assert.NoError(t, irtest.Check(c, runner(d, programs[i])), c.Name)
				require.NoError(t, d.Sync(), "%s left the device unusable", c.Name)
			}
		})
	}
}

func runner(d *device, program driver.Program) irtest.Runner {
	return func(k *ir.Kernel, groups int, args []interp.Arg) (err error) {
		call := driver.Call{Launch: fusion.Launch{Kernel: k, Groups: groups}, Program: program}
		memory := make([]driver.Memory, len(args))
		for i, arg := range args {
			call.Args = append(call.Args, fusion.Arg{Slot: -1, Bits: arg.Bits})
			if len(arg.Data) == 0 {
				continue
			}
			call.Args[i].Buffer = &fusion.Buffer{ID: i}
			if memory[i], err = d.Alloc(len(arg.Data)); err != nil {
				return err
			}
			defer d.Free(memory[i])
			if err := d.Upload(memory[i], arg.Data); err != nil {
				return err
			}
		}
		if err := d.Run(context.Background(), []driver.Call{call}, memory, nil); err != nil {
			return err
		}
		for i, arg := range args {
			if err := d.Download(arg.Data, memory[i]); err != nil {
				return err
			}
		}
		return nil
	}
}
