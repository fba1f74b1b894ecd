// Package spirv turns IR into SPIR-V for Vulkan 1.2.
//
// A module's entry point is "main", and it is launched along x alone. It has no descriptors: each
// parameter is a 64-bit word, and a buffer's is its device address.
package spirv

import (
	"fmt"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ir"
)

// Target is what a device has enabled, beyond shaderInt64 and bufferDeviceAddress, which every kernel needs.
type Target struct {
	PushBytes int // the most push constants that a kernel may take; see [Indirect]

	Float64  bool // shaderFloat64
	Float16  bool // shaderFloat16
	Storage8 bool // storageBuffer8BitAccess and shaderInt8
	// Storage16 is storageBuffer16BitAccess and shaderInt16.
	Storage16 bool
	Atomics64 bool // shaderBufferInt64Atomics and shaderSharedInt64Atomics

	// Subgroup is the subgroup size, or 0 if threads may not exchange values. Compute shaders must have the
	// basic and shuffle operations, and the pipeline of a kernel that [UsesSubgroups] must require this size
	// and full subgroups.
	Subgroup int
	// Matrices is cooperativeMatrix and vulkanMemoryModel.
	Matrices bool

	Controls16, Controls32, Controls64 Controls
	// SplitFMA says that the device rounds the product in its Fma instruction, as lavapipe does.
	SplitFMA bool
	// ExactDivision says that its quotients and square roots are correctly rounded, which Vulkan does not promise.
	ExactDivision bool
	// FoldsZeros says that its compiler takes x + 0 for x and x·0 for 0, whatever the float controls are.
	FoldsZeros bool
}

// Controls are the float controls that a device has for one width, and can set whatever those of the
// other widths are.
type Controls struct {
	Specials   bool // shaderSignedZeroInfNanPreserve
	Subnormals bool // shaderDenormPreserve
	Nearest    bool // shaderRoundingModeRTE
}

// Indirect reports whether k's push constants are one word, the device address of its parameters,
// and not the parameters themselves. That address is a multiple of 8.
func Indirect(k *ir.Kernel, t Target) bool {
	return t.PushBytes == 0 || 8*len(k.Params) > t.PushBytes
}

// UsesSubgroups reports whether k's pipeline must have full subgroups of the target's size.
func UsesSubgroups(k *ir.Kernel) bool {
	uses := len(k.Matrices) > 0
	k.Body.Walk(func(v *ir.Value) { uses = uses || v.Op == ir.OpExchange || v.Op == ir.OpShuffleFrom })
	return uses
}

// Emit returns the module of k. If k needs what t lacks, the error is driver.ErrUnsupported.
func Emit(k *ir.Kernel, t Target) ([]uint32, error) {
	e := newEmitter(k.ExpandAtomics(expansionOf), t)
	words := e.entryPoint()
	if e.lacks != "" {
		return nil, fmt.Errorf("%s: %w", e.lacks, driver.ErrUnsupported)
	}
	return words, nil
}
