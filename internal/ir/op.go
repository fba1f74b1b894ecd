package ir

// Op is an instruction's operation. Unless its comment says otherwise, an op works lane by lane,
// its arguments and result have one type, and it never traps. Floats follow IEEE 754 with
// rounding to nearest even, subnormals and no contraction; integers wrap.
type Op uint8

// The operations.
const (
	OpInvalid Op = iota

	OpConst  // Imm: the bits of every lane
	OpParam  // the scalar Kernel.Params[Imm]
	OpGroup  // int32: this workgroup's index in the launch
	OpThread // int32: this thread's index in its workgroup

	OpAdd
	OpSub
	OpMul
	OpDiv   // integers truncate; x/0 is 0, and the least value over -1 is itself
	OpRem   // integers only; the sign is the dividend's; x%0 and x%-1 are 0
	OpMulHi // unsigned only: the high half of the full product
	OpFMA   // Args[0]*Args[1] + Args[2], rounded once; if Imm is 1, the product may be rounded too
	OpMin   // NaN if either is; zeros of opposite sign give either one
	OpMax   // likewise
	OpNeg
	OpAbs
	OpSqrt
	OpFloor
	OpCeil
	OpTrunc
	OpRound // to the nearest integer, ties to even

	OpAnd // integers and bools, as are Or, Xor and Not
	OpOr
	OpXor
	OpNot
	OpShl // a count outside [0, bits) gives an unspecified value
	OpShr // likewise; arithmetic if signed

	OpEq // comparisons give bools, and take any type but bool
	OpNe // the only one that is true of NaN
	OpLt
	OpLe
	OpSelect // Args[0] ? Args[1] : Args[2], the condition with as many lanes as the result

	// OpConvert changes the element type, between any two but bool. Integers wrap or extend by
	// the source's sign. Float to integer truncates; NaN or out of range gives an unspecified value.
	OpConvert
	OpBitcast // between element types of one size
	OpNarrow  // float32: rounds to the nearest value of dtype.DType(Imm), Float16 or BFloat16

	OpSplat   // a scalar in every lane
	OpIota    // integers: lane i holds i
	OpExtract // lane Imm of a vector
	OpPack    // a vector of the scalar Args
	OpShuffle // lane i is lane Pattern[i] of Args[0] followed by Args[1]; not bools
	OpAny     // scalar bool: whether any lane of Args[0] is true

	// The accesses to memory. Args are index, offsets, mask and, for those that write, the
	// value; see [Access].
	OpLoad // if Imm is 1 it is a guess: it may race with atomics, and give any value
	OpStore
	OpPrefetch // a hint; the address may be out of bounds
	// OpAtomic applies AtomicOp(Imm) to a 32- or 64-bit scalar, which is an integer unless it adds. It
	// gives the old value, and has the zero Type if nothing uses that.
	OpAtomic

	OpGet // the present content of Var
	OpSet // Var = Args[0]

	// OpFor runs Body with i = Args[0]; i < Args[1]; i += Args[2]. The three are signed scalars
	// of one type, the step is positive, and i never overflows. The instruction's value is i,
	// which is visible only in Body.
	OpFor
	// OpWhile runs Body over and over. One of Body's own instructions is an OpTest, which ends the loop
	// there if the scalar Args[0] is false.
	OpWhile
	OpTest
	OpIf // Body if the scalar Args[0] is true, else Else, which may be nil

	// OpBarrier waits for all threads of the workgroup, each of which must reach it, and orders
	// their accesses to shared memory, and to buffers too if Imm is 1.
	OpBarrier
	// OpShuffleFrom gives the scalar Args[0] of the thread whose index in the workgroup is the int32
	// Args[1]. That differs from this one's only in the bits of Imm. Otherwise it is as OpExchange.
	OpShuffleFrom
	// OpExchange gives the scalar Args[0] of the thread whose index is this one's xor Imm. Imm is
	// less than the subgroup size, and every thread of the subgroup must reach it. Not bools.
	OpExchange

	// The instructions on Matrices; see [Matrix].
	OpMatrixFill    // every element becomes the scalar Args[0]
	OpMatrixLoad    // an access whose last argument is the pitch; Imm is 1 if it goes by columns
	OpMatrixStore   // likewise
	OpMatrixProduct // Matrices[2] += Matrices[0]·Matrices[1]

	// OpIntrinsic is an instruction that only one target knows; see [Builder.Intrinsic].
	OpIntrinsic
	// OpAddress is where an access would go: a uint32 in shared memory, and a uint64 in a buffer. It
	// is for intrinsics. Imm is 1 if they may write there.
	OpAddress

	numOps
)

// kinds is a set of element kinds.
type kinds uint8

const (
	bools kinds = 1 << iota
	signed
	unsigned
	floats

	integers = signed | unsigned
	numbers  = integers | floats
	anything = numbers | bools
)

// opTable describes each op. uniform is the argument count of an op whose arguments all have one
// type, of a kind in takes; the verifier checks the other ops one by one.
var opTable = [numOps]struct {
	name    string
	pure    bool // depends on its arguments alone, so it can be shared and moved
	effect  bool // kept even if its result is unused
	uniform int
	takes   kinds
}{
	OpInvalid:   {name: "invalid"},
	OpConst:     {name: "const", pure: true},
	OpParam:     {name: "param", pure: true},
	OpGroup:     {name: "group", pure: true},
	OpThread:    {name: "thread", pure: true},
	OpAdd:       {"add", true, false, 2, numbers},
	OpSub:       {"sub", true, false, 2, numbers},
	OpMul:       {"mul", true, false, 2, numbers},
	OpDiv:       {"div", true, false, 2, numbers},
	OpRem:       {"rem", true, false, 2, integers},
	OpMulHi:     {"mulhi", true, false, 2, unsigned},
	OpFMA:       {"fma", true, false, 3, floats},
	OpMin:       {"min", true, false, 2, numbers},
	OpMax:       {"max", true, false, 2, numbers},
	OpNeg:       {"neg", true, false, 1, numbers},
	OpAbs:       {"abs", true, false, 1, signed | floats},
	OpSqrt:      {"sqrt", true, false, 1, floats},
	OpFloor:     {"floor", true, false, 1, floats},
	OpCeil:      {"ceil", true, false, 1, floats},
	OpTrunc:     {"trunc", true, false, 1, floats},
	OpRound:     {"round", true, false, 1, floats},
	OpAnd:       {"and", true, false, 2, integers | bools},
	OpOr:        {"or", true, false, 2, integers | bools},
	OpXor:       {"xor", true, false, 2, integers | bools},
	OpNot:       {"not", true, false, 1, integers | bools},
	OpShl:       {"shl", true, false, 2, integers},
	OpShr:       {"shr", true, false, 2, integers},
	OpEq:        {"eq", true, false, 2, numbers},
	OpNe:        {"ne", true, false, 2, numbers},
	OpLt:        {"lt", true, false, 2, numbers},
	OpLe:        {"le", true, false, 2, numbers},
	OpSelect:    {name: "select", pure: true},
	OpConvert:   {name: "convert", pure: true},
	OpBitcast:   {name: "bitcast", pure: true},
	OpNarrow:    {"narrow", true, false, 1, floats},
	OpSplat:     {name: "splat", pure: true},
	OpIota:      {name: "iota", pure: true},
	OpExtract:   {name: "extract", pure: true},
	OpPack:      {name: "pack", pure: true},
	OpShuffle:   {"shuffle", true, false, 2, numbers},
	OpAny:       {name: "any", pure: true},
	OpLoad:      {name: "load"},
	OpStore:     {name: "store", effect: true},
	OpPrefetch:  {name: "prefetch", effect: true},
	OpAtomic:    {name: "atomic", effect: true},
	OpGet:       {name: "get"},
	OpSet:       {name: "set", effect: true},
	OpFor:       {name: "for", effect: true},
	OpWhile:     {name: "while", effect: true},
	OpTest:      {name: "test", effect: true},
	OpIf:        {name: "if", effect: true},
	OpIntrinsic: {name: "intrinsic", effect: true},
	OpAddress:   {name: "address"},
	OpBarrier:   {name: "barrier", effect: true},
	OpExchange:  {"exchange", false, false, 1, numbers},

	OpShuffleFrom:   {name: "shuffle_from"},
	OpMatrixFill:    {name: "matrix_fill", effect: true},
	OpMatrixLoad:    {name: "matrix_load", effect: true},
	OpMatrixStore:   {name: "matrix_store", effect: true},
	OpMatrixProduct: {name: "matrix_product", effect: true},
}

func (op Op) String() string { return opTable[op].name }

// IsComparison reports whether op is Eq, Ne, Lt or Le.
func (op Op) IsComparison() bool { return OpEq <= op && op <= OpLe }
