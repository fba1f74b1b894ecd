package spirv

// The numbers in this file are the specification's, under its names.

// opcode is the number of an instruction.
type opcode uint32

// The instructions.
const (
	opExtInstImport             opcode = 11
	opExtInst                   opcode = 12
	opMemoryModel               opcode = 14
	opEntryPoint                opcode = 15
	opExecutionMode             opcode = 16
	opCapability                opcode = 17
	opTypeVoid                  opcode = 19
	opTypeBool                  opcode = 20
	opTypeInt                   opcode = 21
	opTypeFloat                 opcode = 22
	opTypeVector                opcode = 23
	opTypeArray                 opcode = 28
	opTypeStruct                opcode = 30
	opTypePointer               opcode = 32
	opTypeFunction              opcode = 33
	opConstantTrue              opcode = 41
	opConstantFalse             opcode = 42
	opConstant                  opcode = 43
	opConstantNull              opcode = 46
	opFunction                  opcode = 54
	opFunctionEnd               opcode = 56
	opVariable                  opcode = 59
	opLoad                      opcode = 61
	opStore                     opcode = 62
	opAccessChain               opcode = 65
	opDecorate                  opcode = 71
	opMemberDecorate            opcode = 72
	opCompositeConstruct        opcode = 80
	opCompositeExtract          opcode = 81
	opConvertFToU               opcode = 109
	opConvertFToS               opcode = 110
	opConvertSToF               opcode = 111
	opConvertUToF               opcode = 112
	opUConvert                  opcode = 113
	opSConvert                  opcode = 114
	opFConvert                  opcode = 115
	opConvertUToPtr             opcode = 120
	opBitcast                   opcode = 124
	opSNegate                   opcode = 126
	opFNegate                   opcode = 127
	opIAdd                      opcode = 128
	opFAdd                      opcode = 129
	opISub                      opcode = 130
	opFSub                      opcode = 131
	opIMul                      opcode = 132
	opFMul                      opcode = 133
	opUDiv                      opcode = 134
	opSDiv                      opcode = 135
	opFDiv                      opcode = 136
	opUMulExtended              opcode = 151
	opIsNan                     opcode = 156
	opLogicalNotEqual           opcode = 165
	opLogicalOr                 opcode = 166
	opLogicalAnd                opcode = 167
	opLogicalNot                opcode = 168
	opSelect                    opcode = 169
	opIEqual                    opcode = 170
	opINotEqual                 opcode = 171
	opULessThan                 opcode = 176
	opSLessThan                 opcode = 177
	opULessThanEqual            opcode = 178
	opSLessThanEqual            opcode = 179
	opFOrdEqual                 opcode = 180
	opFUnordNotEqual            opcode = 183
	opFOrdLessThan              opcode = 184
	opFOrdLessThanEqual         opcode = 188
	opShiftRightLogical         opcode = 194
	opShiftRightArithmetic      opcode = 195
	opShiftLeftLogical          opcode = 196
	opBitwiseOr                 opcode = 197
	opBitwiseXor                opcode = 198
	opBitwiseAnd                opcode = 199
	opNot                       opcode = 200
	opControlBarrier            opcode = 224
	opAtomicExchange            opcode = 229
	opAtomicCompareExchange     opcode = 230
	opAtomicIAdd                opcode = 234
	opAtomicSMin                opcode = 236
	opAtomicUMin                opcode = 237
	opAtomicSMax                opcode = 238
	opAtomicUMax                opcode = 239
	opAtomicAnd                 opcode = 240
	opAtomicOr                  opcode = 241
	opAtomicXor                 opcode = 242
	opPhi                       opcode = 245
	opLoopMerge                 opcode = 246
	opSelectionMerge            opcode = 247
	opLabel                     opcode = 248
	opBranch                    opcode = 249
	opBranchConditional         opcode = 250
	opReturn                    opcode = 253
	opGroupNonUniformShuffle    opcode = 345
	opGroupNonUniformShuffleXor opcode = 346
)

// The instructions of the extended set GLSL.std.450.
const (
	glslRoundEven = 2
	glslTrunc     = 3
	glslFAbs      = 4
	glslSAbs      = 5
	glslFloor     = 8
	glslCeil      = 9
	glslSqrt      = 31
	glslUMin      = 38
	glslSMin      = 39
	glslUMax      = 41
	glslSMax      = 42
	glslFma       = 50
)

// The capabilities.
const (
	capabilityShader                         = 1
	capabilityFloat16                        = 9
	capabilityFloat64                        = 10
	capabilityInt64                          = 11
	capabilityInt64Atomics                   = 12
	capabilityInt16                          = 22
	capabilityInt8                           = 39
	capabilityGroupNonUniform                = 61
	capabilityGroupNonUniformShuffle         = 65
	capabilityStorageBuffer16BitAccess       = 4433
	capabilityStorageBuffer8BitAccess        = 4448
	capabilityDenormPreserve                 = 4464
	capabilitySignedZeroInfNanPreserve       = 4466
	capabilityRoundingModeRTE                = 4467
	capabilityPhysicalStorageBufferAddresses = 5347
)

// The execution modes.
const (
	modeLocalSize                = 17
	modeDenormPreserve           = 4459
	modeSignedZeroInfNanPreserve = 4461
	modeRoundingModeRTE          = 4462
)

// The storage classes.
const (
	classInput                 = 1
	classWorkgroup             = 4
	classFunction              = 7
	classPushConstant          = 9
	classPhysicalStorageBuffer = 5349
)

// The decorations.
const (
	decorationBlock         = 2
	decorationBuiltIn       = 11
	decorationCoherent      = 23
	decorationNonWritable   = 24
	decorationOffset        = 35
	decorationNoContraction = 42
)

// The built-in variables.
const (
	builtInWorkgroupID               = 26
	builtInLocalInvocationID         = 27
	builtInSubgroupID                = 40
	builtInSubgroupLocalInvocationID = 41
)

// Other operands.
const (
	magicNumber                       = 0x07230203
	addressingPhysicalStorageBuffer64 = 5348
	memoryModelGLSL450                = 1
	executionModelGLCompute           = 5
	scopeDevice                       = 1
	scopeWorkgroup                    = 2
	scopeSubgroup                     = 3
	semanticsAcquireRelease           = 8
	semanticsUniformMemory            = 64
	semanticsWorkgroupMemory          = 256
	accessAligned                     = 2
	version15                         = 0x00010500
)
