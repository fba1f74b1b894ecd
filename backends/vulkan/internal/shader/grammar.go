package shader

// Opcodes.
const (
	opNop                   = 0
	opUndef                 = 1
	opName                  = 5
	opMemberName            = 6
	opString                = 7
	opLine                  = 8
	opExtInstImport         = 11
	opExtInst               = 12
	opMemoryModel           = 14
	opEntryPoint            = 15
	opExecutionMode         = 16
	opCapability            = 17
	opTypeVoid              = 19
	opTypeBool              = 20
	opTypeInt               = 21
	opTypeFloat             = 22
	opTypeVector            = 23
	opTypeMatrix            = 24
	opTypeArray             = 28
	opTypeRuntimeArray      = 29
	opTypeStruct            = 30
	opTypePointer           = 32
	opTypeFunction          = 33
	opTypeForwardPointer    = 39
	opConstantTrue          = 41
	opConstant              = 43
	opConstantComposite     = 44
	opSpecConstant          = 50
	opSpecConstantComposite = 51
	opSpecConstantOp        = 52
	opFunction              = 54
	opFunctionParameter     = 55
	opFunctionEnd           = 56
	opFunctionCall          = 57
	opVariable              = 59
	opLoad                  = 61
	opStore                 = 62
	opCopyMemory            = 63
	opAccessChain           = 65
	opPtrAccessChain        = 67
	opArrayLength           = 68
	opDecorate              = 71
	opMemberDecorate        = 72
	opDecorationGroup       = 73
	opVectorShuffle         = 79
	opCompositeConstruct    = 80
	opCompositeExtract      = 81
	opCompositeInsert       = 82
	opImageWrite            = 99
	opConvertFToU           = 109
	opBitCount              = 205
	opControlBarrier        = 224
	opMemoryBarrier         = 225
	opAtomicLoad            = 227
	opAtomicStore           = 228
	opAtomicXor             = 242
	opPhi                   = 245
	opLoopMerge             = 246
	opSelectionMerge        = 247
	opLabel                 = 248
	opBranch                = 249
	opBranchConditional     = 250
	opSwitch                = 251
	opReturn                = 253
	opReturnValue           = 254
	opUnreachable           = 255
	opNoLine                = 317
	opExecutionModeID       = 331
	opTypeCooperativeMatrix = 4456
	opCooperativeStore      = 4458
)

// Operands.
const (
	capabilityShader = 1
	capabilityKernel = 6
	modelGLCompute   = 5
	modeLocalSize    = 17
	modeLocalSizeID  = 38
	builtInBlockSize = 25

	classUniformConstant = 0
	classUniform         = 2
	classWorkgroup       = 4
	classPushConstant    = 9
	classStorageBuffer   = 12

	decorationSpecID        = 1
	decorationBlock         = 2
	decorationBufferBlock   = 3
	decorationRowMajor      = 4
	decorationArrayStride   = 6
	decorationMatrixStride  = 7
	decorationBuiltIn       = 11
	decorationBinding       = 33
	decorationDescriptorSet = 34
	decorationOffset        = 35
)

func isType(op uint32) bool {
	return opTypeVoid <= op && op < opTypeForwardPointer || op == opTypeCooperativeMatrix
}

func endsBlock(op uint32) bool { return opBranch <= op && op <= opUnreachable }

// resultOf returns which operand is the ID that an instruction defines, or -1. If that is 1, the
// operand before it is its type.
func resultOf(op uint32, inFunction bool) int {
	switch op {
	case opString, opExtInstImport, opDecorationGroup, opLabel:
		return 0
	case opUndef, opExtInst, opFunction, opVariable:
		return 1
	case opNop, opLine, opNoLine, opFunctionEnd, opStore, opCopyMemory, opImageWrite, opControlBarrier, opMemoryBarrier,
		opAtomicStore, opLoopMerge, opSelectionMerge, opCooperativeStore:
		return -1
	}
	switch {
	case isType(op):
		return 0
	case opConstantTrue <= op && op <= opSpecConstantOp, inFunction && !endsBlock(op):
		return 1
	}
	return -1
}

// usesOf returns the operands that are known to be IDs, apart from a result and its type. The first
// is 0 if the instruction lacks one that it needs.
func usesOf(in instruction) []uint32 {
	some := func(first, n int) (ids []uint32) {
		for i := range n {
			ids = append(ids, in.operand(first+i))
		}
		return ids
	}
	switch op := in.op; op {
	case opName, opMemberName, opDecorate, opMemberDecorate, opExecutionMode, opExecutionModeID,
		opSelectionMerge, opBranch, opReturnValue:
		return some(0, 1)
	case opStore, opCopyMemory, opMemoryBarrier, opLoopMerge, opSwitch, opCooperativeStore:
		return some(0, 2)
	case opControlBarrier, opBranchConditional:
		return some(0, 3)
	case opAtomicStore:
		return some(0, 4)
	case opLoad, opArrayLength, opCompositeExtract:
		return some(2, 1)
	case opVectorShuffle, opCompositeInsert:
		return some(2, 2)
	case opTypeArray:
		return some(2, 1)
	case opFunction:
		return some(3, 1)
	case opVariable:
		return in.from(3)
	case opExtInst:
		return append(some(2, 1), in.from(4)...)
	case opConstantComposite, opSpecConstantComposite, opFunctionCall, opCompositeConstruct, opPhi:
		return in.from(2)
	default:
		if opAccessChain <= op && op <= opPtrAccessChain || opConvertFToU <= op && op <= opBitCount || opAtomicLoad <= op && op <= opAtomicXor {
			return append(some(2, 1), in.from(3)...)
		}
		return nil
	}
}

// partsOf returns the types that a type is made of.
func partsOf(in instruction) []uint32 {
	switch in.op {
	case opTypeVector, opTypeMatrix, opTypeArray, opTypeRuntimeArray, opTypeCooperativeMatrix:
		return []uint32{in.operand(1)}
	case opTypeStruct, opTypeFunction:
		return in.from(1)
	case opTypePointer:
		return []uint32{in.operand(2)}
	}
	return nil
}
