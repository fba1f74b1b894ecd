package amd64

import (
	"github.com/weft/weft/backends/cpu/internal/execmem"
	"github.com/weft/weft/internal/debug"
)

// ISA is an instruction set. Each includes those before it.
type ISA uint8

// The instruction sets.
const (
	None   ISA = iota // generated code cannot run
	AVX2              // with FMA, F16C and BMI2
	AVX512            // F, VL, BW and DQ
)

// Detect returns the best instruction set that the processor, the system and WEFT_DEBUG allow.
func Detect() ISA {
	isa := hardware()
	switch {
	case isa == None || debug.On(debug.NoJIT) || !execmem.Available():
		return None
	case debug.On(debug.NoAVX512):
		return AVX2
	}
	return isa
}

// IsZen reports whether the processor is AMD's, and WEFT_DEBUG allows kernels to suit that.
func IsZen() bool { return Vendor() == "AMD" && !debug.On(debug.NoZen) }

// VectorBytes returns the size of a vector register.
func (isa ISA) VectorBytes() int { return [...]int{0, 32, 64}[isa] }

// Registers returns the number of vector registers, all of which a kernel may fill.
func (isa ISA) Registers() int { return [...]int{0, 16, 32}[isa] }

func (isa ISA) String() string { return [...]string{"none", "avx2", "avx512"}[isa] }
