package spirv

import (
	"bytes"
	"encoding/binary"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/conformance"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/irtest"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/internal/testenv"
)

var (
	ieee = Controls{Specials: true, Subnormals: true, Nearest: true}
	// Between them, card and software take each path of the emitter.
	card = Target{
		PushBytes: 128, Float64: true, Float16: true, Storage8: true, Storage16: true, Atomics64: true, Subgroup: 32,
		Controls16: ieee, Controls32: ieee, Controls64: ieee,
	}
	software = Target{
		Float64: true, Storage8: true, Storage16: true, Atomics64: true, Subgroup: 32,
		SplitFMA: true, ExactDivision: true, FoldsZeros: true,
	}
)

func validate(t *testing.T, name string, k *ir.Kernel, target Target) {
	t.Helper()
	words, err := Emit(k, target)
	require.NoError(t, err, name)
	data, err := binary.Append(nil, binary.LittleEndian, words)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "spirv-val"), "--target-env", "vulkan1.2", "-")
	cmd.Stdin = bytes.NewReader(data)
	out, err := cmd.CombinedOutput()
	assert.NoError(t, err, "%s: %s", name, out)
}

func TestEveryInstructionIsValid(t *testing.T) {
	t.Parallel()
	for _, c := range irtest.Cases(irtest.Target{VectorBytes: 16, Threads: 64, Subgroup: 32}) {
		if strings.HasSuffix(c.Name, "x2") && !strings.HasPrefix(c.Name, "memory/") {
			continue
		}
		validate(t, c.Name, c.Kernel, card)
		if strings.Contains(c.Name, "float16") || strings.Contains(c.Name, "fma") {
			validate(t, c.Name, c.Kernel, software)
		}
	}
}

func TestEveryTemplateIsValid(t *testing.T) {
	t.Parallel()
	const picks = 6
	testenv.Tool(t, "spirv-val")
	made := conformance.TemplateKernels(simgpu.New())
	require.Contains(t, made, "rows")
	for name, kernels := range made {
		for run := range slices.Chunk(kernels, (len(kernels)+picks-1)/picks) {
			validate(t, name, run[0], card)
			validate(t, name, run[len(run)-1], software)
		}
	}
}

// instructions returns the operands of each instruction with an opcode.
func instructions(t *testing.T, k *ir.Kernel, target Target, op opcode) (found [][]uint32) {
	words, err := Emit(k, target)
	require.NoError(t, err)
	for words = words[5:]; len(words) > 0; words = words[words[0]>>16:] {
		if opcode(words[0]&0xffff) == op {
			found = append(found, words[1:words[0]>>16])
		}
	}
	return found
}

// copying returns a kernel that copies vectors from one buffer to another, by way of shared memory.
func copying(elem dtype.DType, lanes int, aligned bool) *ir.Kernel {
	b := ir.NewBuilder("copy", 64)
	in, out, shared := b.Buffer(elem), b.Buffer(elem), b.Shared(dtype.Uint8, 64*lanes*elem.Size()).As(elem)
	at := func(m *ir.Memory) ir.Place {
		return m.At(b.Thread().Mul(lanes)).Lanes(lanes).Aligned(aligned).Masked(b.Thread().Lt(9).Splat(lanes))
	}
	at(shared).Store(at(in).Load())
	at(out).Store(at(shared).Load())
	return b.Finish()
}

func TestAlignedAccessesAreAsWideAsPossible(t *testing.T) {
	for _, c := range []struct {
		elem          dtype.DType
		lanes         int
		aligned       bool
		bytes, stores int
	}{
		{dtype.Float32, 4, true, 16, 1},
		{dtype.Float32, 8, true, 16, 2},
		{dtype.Float32, 6, true, 8, 3},
		{dtype.Float32, 4, false, 4, 4},
		{dtype.Float64, 4, true, 16, 2},
		{dtype.Float16, 8, true, 16, 1},
		{dtype.Uint8, 16, true, 16, 1},
		{dtype.Bool, 2, true, 2, 1},
	} {
		stores := instructions(t, copying(c.elem, c.lanes, c.aligned), card, opStore)
		require.Len(t, stores, 2*c.stores, "%+v", c)
		assert.Equal(t, []uint32{accessAligned, uint32(c.bytes)}, stores[len(stores)-1][2:], "%+v", c)
	}
}

func TestOnlyBuffersThatAreNeverWrittenAreReadOnly(t *testing.T) {
	readOnly := func(k *ir.Kernel) bool {
		return slices.ContainsFunc(instructions(t, k, card, opMemberDecorate), func(operands []uint32) bool {
			return operands[2] == decorationNonWritable
		})
	}
	assert.True(t, readOnly(copying(dtype.Float32, 4, true)))
	b := ir.NewBuilder("increment", 1)
	place := b.Buffer(dtype.Int32).At(0)
	place.Store(place.Load().Add(1))
	assert.False(t, readOnly(b.Finish()))
}

func TestAnErrorNamesWhatTheTargetLacks(t *testing.T) {
	b := ir.NewBuilder("count", 1)
	b.Buffer(dtype.Int64).At(0).Atomic(ir.AtomicAdd, 1)
	atomic := b.Finish()
	b = ir.NewBuilder("swap", 32)
	b.Buffer(dtype.Int32).At(b.Thread()).Store(b.Thread().Exchange(1))
	for name, k := range map[string]*ir.Kernel{
		"float64": copying(dtype.Float64, 1, false), "bfloat16": copying(dtype.BFloat16, 1, false),
		"int8": copying(dtype.Int8, 1, false), "64-bit atomics": atomic, "subgroups": b.Finish(),
	} {
		_, err := Emit(k, Target{})
		require.ErrorIs(t, err, driver.ErrUnsupported, name)
		assert.ErrorContains(t, err, name)
	}
	validate(t, "whole words of a narrow type", copying(dtype.Float16, 8, true), Target{})
}

func TestParametersThatDoNotFitAreIndirect(t *testing.T) {
	k := copying(dtype.Float32, 1, false)
	assert.False(t, Indirect(k, Target{PushBytes: 16}))
	assert.True(t, Indirect(k, Target{PushBytes: 8}))
	assert.True(t, Indirect(k, Target{}))
}
