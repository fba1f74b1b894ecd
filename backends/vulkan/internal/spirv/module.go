package spirv

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/dtype"
)

// id names a type, a value or a label.
type id = uint32

// section is a run of instructions.
type section []uint32

func (s *section) add(op opcode, operands ...uint32) {
	*s = append(append(*s, uint32(len(operands)+1)<<16|uint32(op)), operands...)
}

// text returns the words of a string literal.
func text(s string) []uint32 {
	bytes := append([]byte(s), 0, 0, 0, 0)
	words := make([]uint32, len(bytes)/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(bytes[4*i:])
	}
	return words
}

// module is a module of one function, under construction.
type module struct {
	last         id
	main, glsl   id
	capabilities []uint32
	globals      []id // the variables outside the function
	declared     map[declaration]id

	modes, decorations, declarations section
	locals, code                     section
	label                            id // of the block that code ends in
}

// declaration is a type or a constant, which a module has once.
type declaration struct {
	op       opcode
	operands [3]uint32
}

func (m *module) newID() id {
	m.last++
	return m.last
}

func (m *module) require(capabilities ...uint32) {
	for _, c := range capabilities {
		if !slices.Contains(m.capabilities, c) {
			m.capabilities = append(m.capabilities, c)
		}
	}
}

// once returns the id of a declaration, and whether it is new.
func (m *module) once(op opcode, operands ...uint32) (id, bool) {
	key := declaration{op: op}
	copy(key.operands[:], operands)
	if known, ok := m.declared[key]; ok {
		return known, false
	}
	m.declared[key] = m.newID()
	return m.last, true
}

// declareType returns the type with up to three operands.
func (m *module) declareType(op opcode, operands ...uint32) id {
	t, fresh := m.once(op, operands...)
	if fresh {
		m.declarations.add(op, append([]uint32{t}, operands...)...)
	}
	return t
}

func (m *module) declareConstant(op opcode, t id, words ...uint32) id {
	c, fresh := m.once(op, append([]uint32{t}, words...)...)
	if fresh {
		m.declarations.add(op, append([]uint32{t, c}, words...)...)
	}
	return c
}

// scalar returns the type of an element. All integers are unsigned, since instructions say what a sign means.
func (m *module) scalar(elem dtype.DType) id {
	bits := uint32(8 * elem.Size())
	switch {
	case elem == dtype.Bool:
		return m.declareType(opTypeBool)
	case elem.IsFloat():
		return m.declareType(opTypeFloat, bits)
	}
	return m.declareType(opTypeInt, bits, 0)
}

// vector returns the type of one to four elements.
func (m *module) vector(elem dtype.DType, n int) id {
	if n == 1 {
		return m.scalar(elem)
	}
	return m.declareType(opTypeVector, m.scalar(elem), uint32(n))
}

func (m *module) pointer(class uint32, to id) id { return m.declareType(opTypePointer, class, to) }

// block returns a new structure for a buffer or the push constants, whose members are stride bytes apart.
func (m *module) block(stride int, members ...id) id {
	t := m.newID()
	m.declarations.add(opTypeStruct, append([]uint32{t}, members...)...)
	m.decorations.add(opDecorate, t, decorationBlock)
	for i := range members {
		m.decorations.add(opMemberDecorate, t, uint32(i), decorationOffset, uint32(i*stride))
	}
	return t
}

// constant returns the bool or the 32- or 64-bit number with the given bits.
func (m *module) constant(elem dtype.DType, bits uint64) id {
	t := m.scalar(elem)
	switch {
	case elem == dtype.Bool && bits != 0:
		return m.declareConstant(opConstantTrue, t)
	case elem == dtype.Bool:
		return m.declareConstant(opConstantFalse, t)
	case elem.Size() == 8:
		return m.declareConstant(opConstant, t, uint32(bits), uint32(bits>>32))
	}
	return m.declareConstant(opConstant, t, uint32(bits))
}

// word returns a 32-bit integer constant.
func (m *module) word(n int) id { return m.constant(dtype.Uint32, uint64(n)) }

// variable returns a pointer to a new variable.
func (m *module) variable(class uint32, t id) id {
	pointer, v := m.pointer(class, t), m.newID()
	if class == classFunction {
		m.locals.add(opVariable, pointer, v, class)
	} else {
		m.declarations.add(opVariable, pointer, v, class)
		m.globals = append(m.globals, v)
	}
	return v
}

// result adds an instruction with a result of type t.
func (m *module) result(op opcode, t id, operands ...uint32) id {
	m.code.add(op, append([]uint32{t, m.newID()}, operands...)...)
	return m.last
}

// op adds an instruction with a scalar result.
func (m *module) op(op opcode, elem dtype.DType, operands ...uint32) id {
	return m.result(op, m.scalar(elem), operands...)
}

// join returns the vector of the given scalars.
func (m *module) join(elem dtype.DType, parts []id) id {
	if len(parts) == 1 {
		return parts[0]
	}
	return m.result(opCompositeConstruct, m.vector(elem, len(parts)), parts...)
}

// split is the reverse of join.
func (m *module) split(elem dtype.DType, vector id, n int) []id {
	if n == 1 {
		return []id{vector}
	}
	return each(n, func(i int) id { return m.op(opCompositeExtract, elem, vector, uint32(i)) })
}

func each(n int, f func(i int) id) []id {
	ids := make([]id, n)
	for i := range ids {
		ids[i] = f(i)
	}
	return ids
}

// begin starts a block.
func (m *module) begin(label id) {
	m.code.add(opLabel, label)
	m.label = label
}

// words returns the finished module. entry is the label of the function's first block.
func (m *module) words(entry id) []uint32 {
	void := m.declareType(opTypeVoid)
	signature := m.declareType(opTypeFunction, void)
	s := section{magicNumber, version15, 0, m.last + 1, 0}
	for _, c := range m.capabilities {
		s.add(opCapability, c)
	}
	model := uint32(memoryModelGLSL450)
	if slices.Contains(m.capabilities, capabilityCooperativeMatrix) {
		model = memoryModelVulkan
		s.add(opExtension, text(matrixExtension)...)
	}
	s.add(opExtInstImport, append([]uint32{m.glsl}, text("GLSL.std.450")...)...)
	s.add(opMemoryModel, addressingPhysicalStorageBuffer64, model)
	s.add(opEntryPoint, slices.Concat([]uint32{executionModelGLCompute, m.main}, text("main"), m.globals)...)
	s = slices.Concat(s, m.modes, m.decorations, m.declarations)
	s.add(opFunction, void, m.main, 0, signature)
	s.add(opLabel, entry)
	s = slices.Concat(s, m.locals, m.code)
	s.add(opReturn)
	s.add(opFunctionEnd)
	return s
}
