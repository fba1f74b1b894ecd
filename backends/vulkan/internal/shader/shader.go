// Package shader reads a user's SPIR-V, to learn how its compute entry points are launched.
//
// A driver may crash on a malformed module, so the package also checks its form: the framing, the
// nesting of functions and blocks, and that the IDs in common instructions are defined. It does not
// check the types of operands, as spirv-val does.
package shader

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Module is what a module declares.
type Module struct {
	Words        []uint32
	Minor        int // of its version, 1.x
	Capabilities []uint32
	Entries      []*Entry
}

// Entry is a compute entry point.
type Entry struct {
	Name          string
	Block         [3]int // threads along each axis of a workgroup
	BlockIDs      [3]int // the specialisation constant that sets each, or -1
	ConstantBlock bool   // it is declared by LocalSizeId
	Buffers       []int  // the least bytes of the storage buffer at each binding of set 0
	Push          []Member
	SharedBytes   int // at least
}

// Member is one of the push constants.
type Member struct{ Offset, Bytes int }

// PushBytes returns the size of the push constants, a multiple of 4.
func (e *Entry) PushBytes() (bytes int) {
	for _, m := range e.Push {
		bytes = max(bytes, m.Offset+m.Bytes)
	}
	return (bytes + 3) &^ 3
}

const (
	magic       = 0x07230203
	headerWords = 5
	maxBound    = 1<<22 - 1 // of IDs, by the specification
)

// instruction is an opcode and its operands.
type instruction struct {
	op       uint32
	operands []uint32
	at       int // its first word's index
}

// operand returns an operand, or 0, which is no ID, if there are too few.
func (in instruction) operand(i int) uint32 {
	if i < len(in.operands) {
		return in.operands[i]
	}
	return 0
}

// from returns the operands from the i-th on.
func (in instruction) from(i int) []uint32 { return in.operands[min(i, len(in.operands)):] }

func (in instruction) errorf(format string, args ...any) error {
	return fmt.Errorf("the instruction at word %d, with opcode %d, %s", in.at, in.op, fmt.Sprintf(format, args...))
}

// Parse reads a module. Its error says what is wrong with the code.
func Parse(code []byte) (*Module, error) {
	words, err := wordsOf(code)
	if err != nil {
		return nil, err
	}
	instructions, err := split(words)
	if err != nil {
		return nil, err
	}
	x, err := newIndex(instructions, words[3])
	if err != nil {
		return nil, err
	}
	m := &Module{Words: words, Minor: int(words[1] >> 8 & 0xff)}
	for _, in := range x.all(opCapability) {
		m.Capabilities = append(m.Capabilities, in.operand(0))
	}
	if slices.Contains(m.Capabilities, capabilityKernel) {
		return nil, errors.New("it is SPIR-V for OpenCL, not for Vulkan")
	}
	if !slices.Contains(m.Capabilities, capabilityShader) || len(x.all(opMemoryModel)) != 1 {
		return nil, errors.New("it must declare the capability Shader, and one memory model")
	}
	for _, in := range x.all(opExtInstImport) {
		if name, _ := text(in.from(1)); name != "GLSL.std.450" && !strings.HasPrefix(name, "NonSemantic.") {
			return nil, fmt.Errorf("it imports the instructions %q, which Vulkan lacks", name)
		}
	}
	if m.Entries, err = x.entries(); err != nil {
		return nil, err
	}
	return m, nil
}

func wordsOf(code []byte) ([]uint32, error) {
	if len(code) < 4*headerWords || binary.LittleEndian.Uint32(code) != magic {
		return nil, errors.New("it is not SPIR-V, whose header starts with 0x07230203; GLSL must be compiled first, as by glslangValidator -V")
	}
	if len(code)%4 != 0 {
		return nil, fmt.Errorf("its %d bytes are not a whole number of words", len(code))
	}
	words := make([]uint32, len(code)/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(code[4*i:])
	}
	if version, bound, schema := words[1], words[3], words[4]; version&^0xff00 != 1<<16 || bound > maxBound || schema != 0 {
		return nil, fmt.Errorf("its header is damaged: version %#x, bound %d, schema %d", version, bound, schema)
	}
	return words, nil
}

func split(words []uint32) (instructions []instruction, err error) {
	for at := headerWords; at < len(words); {
		in, n := instruction{op: words[at] & 0xffff, at: at}, int(words[at]>>16)
		if n == 0 || at+n > len(words) {
			return nil, in.errorf("has a length of %d, where %d words are left", n, len(words)-at)
		}
		in.operands = words[at+1 : at+n]
		instructions, at = append(instructions, in), at+n
	}
	return instructions, nil
}

// text returns the string at the start of some operands, if it has an end.
func text(words []uint32) (s string, ok bool) {
	var bytes []byte
	for _, word := range words {
		bytes = binary.LittleEndian.AppendUint32(bytes, word)
	}
	end := slices.Index(bytes, 0)
	return string(bytes[:max(end, 0)]), end >= 0
}
