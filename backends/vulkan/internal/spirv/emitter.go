package spirv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// emitter translates one kernel. A value is a list of scalars, as it is in a GPU's registers: SPIR-V's
// vectors, which stop at four lanes, appear only on the way to and from memory.
type emitter struct {
	module
	frame
	target Target
	kernel *ir.Kernel
	lacks  string // the first thing that the kernel needs and the target lacks

	group, thread id
	hiddenZero    id               // a word that no compiler knows to be 0
	matrices      []matrixVariable // by ID
	written       []bool           // by parameter
	coherent      bool             // a barrier orders accesses to buffers
	regions       map[regionKey]*region
	blocks        map[blockKey]id
	routines      map[routineKey]*ir.Kernel
}

// frame is what belongs to the kernel, or to one use of a routine.
type frame struct {
	params, values, vars [][]id
	inRoutine            bool
}

func newFrame(k *ir.Kernel, params [][]id) frame {
	return frame{params: params, values: make([][]id, k.NumValues), vars: make([][]id, len(k.Vars))}
}

func newEmitter(k *ir.Kernel, t Target) *emitter {
	e := &emitter{
		module: module{declared: map[declaration]id{}},
		target: t, kernel: k,
		written:  k.Written(),
		regions:  map[regionKey]*region{},
		blocks:   map[blockKey]id{},
		routines: map[routineKey]*ir.Kernel{},
	}
	e.main, e.glsl = e.newID(), e.newID()
	return e
}

// need notes that the kernel uses something, which is an error unless the target has it.
func (e *emitter) need(has bool, what string, capabilities ...uint32) {
	if !has {
		e.lacks = cmp.Or(e.lacks, what)
	}
	e.require(capabilities...)
}

// entryPoint returns the whole module.
func (e *emitter) entryPoint() []uint32 {
	entry := e.newID()
	e.label = entry
	e.require(capabilityShader, capabilityInt64, capabilityPhysicalStorageBufferAddresses)
	e.modes.add(opExecutionMode, e.main, modeLocalSize, uint32(e.kernel.Threads), 1, 1)
	e.kernel.Body.Walk(e.survey)
	e.frame = newFrame(e.kernel, e.parameters())
	e.position()
	e.declareMatrices()
	e.statements(e.kernel.Body)

	e.controls(32, e.target.Controls32)
	if slices.Contains(e.capabilities, capabilityFloat16) {
		e.controls(16, e.target.Controls16)
	}
	if slices.Contains(e.capabilities, capabilityFloat64) {
		e.controls(64, e.target.Controls64)
	}
	return e.words(entry)
}

// controls asks for as much of IEEE 754 as the target has for floats of a width.
func (e *emitter) controls(bits uint32, c Controls) {
	set := func(has bool, capability, mode uint32) {
		if has {
			e.require(capability)
			e.modes.add(opExecutionMode, e.main, mode, bits)
		}
	}
	set(c.Specials, capabilitySignedZeroInfNanPreserve, modeSignedZeroInfNanPreserve)
	set(c.Subnormals, capabilityDenormPreserve, modeDenormPreserve)
	set(c.Nearest, capabilityRoundingModeRTE, modeRoundingModeRTE)
}

// parameters loads the word of each parameter.
func (e *emitter) parameters() [][]id {
	params, u64 := make([][]id, len(e.kernel.Params)), e.scalar(dtype.Uint64)
	if len(params) == 0 {
		return nil
	}
	indirect, words := Indirect(e.kernel, e.target), len(params)
	if indirect {
		words = 1
	}
	constants := e.variable(classPushConstant, e.block(8, slices.Repeat([]id{u64}, words)...))
	pushed := each(words, func(i int) id {
		return e.result(opLoad, u64, e.result(opAccessChain, e.pointer(classPushConstant, u64), constants, e.word(i)))
	})
	for i, p := range e.kernel.Params {
		var word id
		if indirect {
			word = e.result(opLoad, u64, e.at(e.advance(pushed[0], int64(8*i)), u64, false), accessAligned, 8)
		} else {
			word = pushed[i]
		}
		if p.Memory == nil {
			word = e.fromWord(word, p.Type.Elem)
		}
		params[i] = []id{word}
	}
	return params
}

func (e *emitter) fromWord(word id, elem dtype.DType) id {
	if elem.Size() < 8 {
		word = e.op(opUConvert, dtype.Uint32, word)
	}
	return e.widen([]id{word}, elem)[0]
}

// position finds the workgroup and the thread. Vulkan does not say which threads make up a subgroup, so
// a kernel that cares numbers its threads by subgroup.
func (e *emitter) position() {
	builtIn := func(which uint32, components int) []id {
		t := e.vector(dtype.Uint32, components)
		v := e.variable(classInput, t)
		e.decorations.add(opDecorate, v, decorationBuiltIn, which)
		return e.split(dtype.Uint32, e.result(opLoad, t, v), components)
	}
	group := builtIn(builtInWorkgroupID, 3)
	e.group, e.hiddenZero = group[0], group[1]
	if !UsesSubgroups(e.kernel) {
		e.thread = builtIn(builtInLocalInvocationID, 3)[0]
		return
	}
	size := e.target.Subgroup
	e.need(size > 0 && e.kernel.Threads%size == 0, fmt.Sprintf("subgroups in a workgroup of %d", e.kernel.Threads),
		capabilityGroupNonUniform)
	first := e.op(opIMul, dtype.Uint32, builtIn(builtInSubgroupID, 1)[0], e.word(size))
	e.thread = e.op(opIAdd, dtype.Uint32, first, builtIn(builtInSubgroupLocalInvocationID, 1)[0])
}

func (e *emitter) statements(b *ir.Block) {
	if b == nil {
		return
	}
	for _, v := range b.Values {
		if v.Type.Elem == dtype.Float64 {
			e.need(e.target.Float64, "float64", capabilityFloat64)
		}
		e.values[v.ID] = e.instruction(v)
	}
}

// lanes returns the scalars of a value.
func (e *emitter) lanes(v *ir.Value) []id { return e.values[v.ID] }

// one returns the scalar that a value is.
func (e *emitter) one(v *ir.Value) id { return e.values[v.ID][0] }

func (e *emitter) instruction(v *ir.Value) []id {
	elem, n := v.Type.Elem, v.Type.Lanes
	switch v.Op {
	case ir.OpConst:
		if e.target.FoldsZeros && elem.IsFloat() && v.Imm == 0 {
			return slices.Repeat([]id{e.convert(e.hiddenZero, dtype.Uint32, elem)}, n)
		}
		return slices.Repeat([]id{e.constant(elem, v.Imm)}, n)
	case ir.OpParam:
		return e.params[v.Imm]
	case ir.OpGroup:
		return []id{e.group}
	case ir.OpThread:
		return []id{e.thread}
	case ir.OpSplat:
		return slices.Repeat(e.lanes(v.Args[0]), n)
	case ir.OpIota:
		return each(n, func(i int) id { return e.constant(elem, uint64(i)) })
	case ir.OpExtract:
		return e.lanes(v.Args[0])[v.Imm:][:1]
	case ir.OpPack:
		return each(n, func(i int) id { return e.one(v.Args[i]) })
	case ir.OpShuffle:
		return each(n, func(i int) id { return e.lanes(v.Args[v.Pattern[i]/n])[v.Pattern[i]%n] })
	case ir.OpAny:
		some := e.one(v.Args[0])
		for _, lane := range e.lanes(v.Args[0])[1:] {
			some = e.op(opLogicalOr, dtype.Bool, some, lane)
		}
		return []id{some}
	case ir.OpGet:
		return e.get(v.Var)
	case ir.OpLoad:
		return e.load(v)
	case ir.OpExchange, ir.OpShuffleFrom:
		return e.exchange(v)
	case ir.OpSet:
		for i, lane := range e.lanes(v.Args[0]) {
			e.code.add(opStore, e.local(v.Var)[i], lane)
		}
	case ir.OpStore:
		e.store(v)
	case ir.OpAtomic:
		return e.atomic(v)
	case ir.OpPrefetch:
	case ir.OpFor:
		e.loop(v)
	case ir.OpWhile:
		e.while(v)
	case ir.OpIf:
		e.branch(e.one(v.Args[0]), func() { e.statements(v.Body) }, func() { e.statements(v.Else) })
	case ir.OpBarrier:
		scope, semantics := e.word(scopeWorkgroup), semanticsAcquireRelease|semanticsWorkgroupMemory
		if v.Imm == 1 {
			semantics |= semanticsUniformMemory
		}
		if e.matrices != nil {
			semantics |= semanticsMakeAvailable | semanticsMakeVisible
		}
		e.code.add(opControlBarrier, scope, scope, e.word(semantics))
	case ir.OpMatrixFill, ir.OpMatrixLoad, ir.OpMatrixStore, ir.OpMatrixProduct:
		e.matrix(v)
	case ir.OpIntrinsic, ir.OpAddress:
		e.need(false, "another target's instructions")
		return make([]id, n)
	default:
		return e.arithmetic(v)
	}
	return nil
}

// local returns a pointer to each lane of a variable.
func (e *emitter) local(v *ir.Var) []id {
	if e.vars[v.ID] == nil {
		e.vars[v.ID] = each(v.Type.Lanes, func(int) id { return e.variable(classFunction, e.scalar(v.Type.Elem)) })
	}
	return e.vars[v.ID]
}

func (e *emitter) get(v *ir.Var) []id {
	return each(v.Type.Lanes, func(i int) id { return e.op(opLoad, v.Type.Elem, e.local(v)[i]) })
}

// exchange moves 32 bits at a time, since wider integers are a feature of their own.
func (e *emitter) exchange(v *ir.Value) []id {
	e.require(capabilityGroupNonUniformShuffle)
	elem := v.Type.Elem
	words := e.regroup(e.narrow(e.lanes(v.Args[0]), elem), elem.Size(), 4)
	words = each(len(words), func(i int) id {
		if v.Op == ir.OpShuffleFrom {
			lane := e.withWord(opBitwiseAnd, e.one(v.Args[1]), e.target.Subgroup-1)
			return e.op(opGroupNonUniformShuffle, dtype.Uint32, e.word(scopeSubgroup), words[i], lane)
		}
		return e.op(opGroupNonUniformShuffleXor, dtype.Uint32, e.word(scopeSubgroup), words[i], e.word(int(v.Imm)))
	})
	return e.widen(e.regroup(words, 4, elem.Size()), elem)
}

func (e *emitter) loop(v *ir.Value) {
	elem := v.Type.Elem
	before, header, body, step, after, next := e.label, e.newID(), e.newID(), e.newID(), e.newID(), e.newID()
	e.code.add(opBranch, header)
	e.begin(header)
	i := e.op(opPhi, elem, e.one(v.Args[0]), before, next, step)
	e.values[v.ID] = []id{i}
	more := e.op(opSLessThan, dtype.Bool, i, e.one(v.Args[1]))
	e.code.add(opLoopMerge, after, step, 0)
	e.code.add(opBranchConditional, more, body, after)
	e.begin(body)
	e.statements(v.Body)
	e.code.add(opBranch, step)
	e.begin(step)
	e.code.add(opIAdd, e.scalar(elem), next, i, e.one(v.Args[2]))
	e.code.add(opBranch, header)
	e.begin(after)
}

func (e *emitter) while(v *ir.Value) {
	head, cond, rest := v.Turn()
	header, test, body, again, after := e.newID(), e.newID(), e.newID(), e.newID(), e.newID()
	e.code.add(opBranch, header)
	e.begin(header)
	e.code.add(opLoopMerge, after, again, 0)
	e.code.add(opBranch, test)
	e.begin(test)
	e.statements(head)
	e.code.add(opBranchConditional, e.one(cond), body, after)
	e.begin(body)
	e.statements(rest)
	e.code.add(opBranch, again)
	e.begin(again)
	e.code.add(opBranch, header)
	e.begin(after)
}

// branch emits an if and an else, and returns the blocks that they end in.
func (e *emitter) branch(cond id, then, otherwise func()) (ends [2]id) {
	starts, after := [2]id{e.newID(), e.newID()}, e.newID()
	e.code.add(opSelectionMerge, after, 0)
	e.code.add(opBranchConditional, cond, starts[0], starts[1])
	for i, arm := range []func(){then, otherwise} {
		e.begin(starts[i])
		arm()
		ends[i] = e.label
		e.code.add(opBranch, after)
	}
	e.begin(after)
	return ends
}
