package amd64

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/weft/weft/backends/cpu/internal/regalloc"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// selector lowers a kernel to the machine IR.
type selector struct {
	builder
	values      []reg // by ID
	vars        []reg
	args, group reg
	private     int   // where private memory starts in the scratch block
	innermost   *loop // a zero one outside all loops
}

// maxShared keeps every offset in the scratch block within a displacement.
const maxShared = 1 << 30

func selectInstructions(k *ir.Kernel, isa ISA) (*function, error) {
	k = k.ExpandAtomics(expansionOf)
	private := (k.SharedBytes + 63) &^ 63
	room := k.NumValues*5/4 + 32
	f := &function{isa: isa, width: 16, areas: private + k.PrivateBytes, virtuals: make([]virtual, 0, room)}
	f.Insts, f.Classes = make([]inst, 0, room), make([]regalloc.Class, 0, room)
	s := &selector{
		builder: builder{
			function:  f,
			starts:    []int32{0},
			constants: map[constantKey]reg{},
			tables:    map[[64]byte]reg{},
			hoisted:   map[hoistKey]reg{},
		},
		private:   private,
		innermost: new(loop),
		values:    make([]reg, k.NumValues),
	}
	if err := s.survey(k); err != nil {
		return nil, err
	}
	s.newReg(generalClass) // none
	s.args, s.group = s.newReg(generalClass), s.newReg(generalClass)
	f.virtuals[s.args].home, f.virtuals[s.group].home = offset(rsp, 8), offset(rsp, 16)
	for _, v := range k.Vars {
		s.vars = append(s.vars, s.newReg(s.classOf(v.Type)))
	}
	s.block(k.Body)
	s.insertLifted()
	return f, nil
}

// survey checks that k can be compiled, and finds its widest vector.
func (s *selector) survey(k *ir.Kernel) (err error) {
	if k.Threads != 1 || k.SharedBytes+k.PrivateBytes > maxShared {
		return fmt.Errorf("%d threads with %d bytes of shared memory: %w", k.Threads, k.SharedBytes+k.PrivateBytes, errors.ErrUnsupported)
	}
	k.Body.Walk(func(v *ir.Value) {
		t := v.Type
		if v.Op == ir.OpExchange || v.Op == ir.OpShuffleFrom {
			err = fmt.Errorf("%v on a CPU: %w", v.Op, errors.ErrUnsupported)
		}
		if t.Lanes <= 1 {
			return
		}
		if t.Lanes < 4 || bits.OnesCount(uint(t.Lanes)) != 1 || s.widthOf(t) > s.isa.VectorBytes() {
			err = fmt.Errorf("type %v on %v: %w", t, s.isa, errors.ErrUnsupported)
		}
		s.width = max(s.width, s.widthOf(t))
		s.wideMasks = s.wideMasks || sizeOf(t) == 8
	})
	return err
}

func (s *selector) block(b *ir.Block) {
	for _, v := range b.Values {
		s.values[v.ID] = s.lower(v)
	}
}

func (s *selector) of(v *ir.Value) reg { return s.values[v.ID] }

// lower appends the instructions of v, and returns its result if it has one.
func (s *selector) lower(v *ir.Value) reg {
	t := v.Type
	switch v.Op {
	case ir.OpConst:
		return s.constant(t, v.Imm)
	case ir.OpParam:
		return s.loadScalar(t.Elem, address{base: s.args, disp: 8 * int32(v.Imm)})
	case ir.OpGroup:
		return s.group
	case ir.OpThread:
		return s.constant(t, 0)
	case ir.OpIota:
		return s.iota(t)
	case ir.OpGet:
		return s.copyOf(s.vars[v.Var.ID])
	case ir.OpSet:
		s.assign(s.vars[v.Var.ID], s.of(v.Args[0]))
	case ir.OpLoad, ir.OpStore, ir.OpPrefetch, ir.OpAtomic:
		return s.access(v)
	case ir.OpFor:
		s.loop(v)
	case ir.OpWhile:
		s.while(v)
	case ir.OpIf:
		var otherwise func()
		if v.Else != nil {
			otherwise = func() { s.block(v.Else) }
		}
		s.branch(s.conditionOf(s.of(v.Args[0])), func() { s.block(v.Body) }, otherwise)
	case ir.OpBarrier: // there is one thread
	default:
		return s.compute(v)
	}
	return none
}

// compute lowers a pure value that has arguments.
func (s *selector) compute(v *ir.Value) reg {
	t, from, x := v.Type, v.Args[0].Type, s.of(v.Args[0])
	switch v.Op {
	case ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLe:
		return s.compare(v.Op, from, x, s.of(v.Args[1]))
	case ir.OpFMA:
		if addend := v.Args[2]; addend.Op == ir.OpNeg {
			return s.fused(vfmsub, t, x, s.of(v.Args[1]), s.of(addend.Args[0]))
		}
		return s.fma(t, x, s.of(v.Args[1]), s.of(v.Args[2]))
	case ir.OpSelect:
		return s.selectValue(v)
	case ir.OpConvert:
		return s.convert(t, from, x)
	case ir.OpBitcast:
		return s.bitcast(t, from, x)
	case ir.OpNarrow:
		return s.narrow(s.spread(t), dtype.DType(v.Imm), x)
	case ir.OpSplat:
		return s.splat(t, x)
	case ir.OpExtract:
		return s.extract(from, x, int(v.Imm))
	case ir.OpPack:
		return s.assemble(t, func(lane int) reg { return s.of(v.Args[lane]) })
	case ir.OpShuffle:
		return s.shuffle(t, x, s.of(v.Args[1]), v.Pattern)
	case ir.OpAny:
		return s.anyLane(from, x)
	}
	if len(v.Args) == 1 {
		return s.unary(v.Op, t, x)
	}
	return s.binary(v.Op, t, x, s.of(v.Args[1]))
}

// loop counts in 64 bits, so that the counter can index memory as it is.
func (s *selector) loop(v *ir.Value) {
	lo, hi, step := s.wide(v.Args[0]), s.wide(v.Args[1]), s.wide(v.Args[2])
	first, loKnown := s.known(ir.I64, lo)
	limit, hiKnown := s.known(ir.I64, hi)
	outer := s.innermost
	s.nested(func() {
		s.innermost = &loop{counter: v, lo: lo, step: step, depth: s.depth()}
		i := s.copyOf(lo)
		s.values[v.ID], s.virtuals[i].extended = i, v.Type == ir.I32
		more := s.condition(less, ir.I64, i, hi)
		s.append(more.on(inst{Kind: regalloc.Loop, Op: operation{entered: loKnown && hiKnown && first < limit}}))
		s.block(v.Body)
		for _, c := range s.innermost.cursors {
			s.assign(c.pointer, s.arithmetic(add, ir.I64, c.pointer, c.step))
		}
		s.assign(i, s.arithmetic(add, ir.I64, i, step))
		s.append(more.on(inst{Kind: regalloc.EndLoop}))
	})
	s.innermost = outer
}

// while puts the rest of a turn in a branch, since the allocator's loops end only at the bottom.
func (s *selector) while(v *ir.Value) {
	head, cond, rest := v.Turn()
	outer := s.innermost
	s.nested(func() {
		s.innermost = &loop{depth: s.depth()}
		again := s.copyOf(s.constant(ir.I32, 1))
		s.append(nonzero(again).on(inst{Kind: regalloc.Loop, Op: operation{entered: true}}))
		s.block(head)
		s.assign(again, s.constant(ir.I32, 0))
		s.branch(s.conditionOf(s.of(cond)), func() {
			s.block(rest)
			s.assign(again, s.constant(ir.I32, 1))
		}, nil)
		s.append(nonzero(again).on(inst{Kind: regalloc.EndLoop}))
	})
	s.innermost = outer
}

func (s *selector) unary(op ir.Op, t ir.Type, x reg) reg {
	switch {
	case t.Elem.IsFloat():
		return s.floatUnary(op, t, x)
	case t.Elem == dtype.Bool:
		return s.not(t, x)
	case op == ir.OpNot:
		return s.binaryConstant(ir.OpXor, t, x, ^uint64(0))
	case op == ir.OpNeg && t.Lanes == 1:
		return s.general(neg, sizeOf(t), x)
	case op == ir.OpNeg:
		return s.binary(ir.OpSub, t, s.constant(t, 0), x)
	case t.Lanes > 1 && s.has(vpabs.of(sizeOf(t))):
		return s.packed(vpabs, t, x)
	}
	return s.negateIf(t, x, s.signOf(t, x))
}

func (s *selector) binary(op ir.Op, t ir.Type, x, y reg) reg {
	switch {
	case t.Elem.IsFloat():
		return s.floatBinary(op, t, x, y)
	case t.Elem == dtype.Bool && t.Lanes > 1:
		return s.maskLogic(op, t, x, y)
	}
	c, constant := s.known(t, y)
	switch {
	case constant && op == ir.OpMul && c > 0 && c&(c-1) == 0:
		return s.binaryConstant(ir.OpShl, t, x, uint64(bits.TrailingZeros64(uint64(c))))
	case constant && (op == ir.OpDiv || op == ir.OpRem):
		return s.divideByConstant(op, t, x, c)
	case t.Lanes == 1:
		return s.scalarBinary(op, t, x, y)
	}
	return s.vectorBinary(op, t, x, y)
}

func (s *selector) binaryConstant(op ir.Op, t ir.Type, x reg, y uint64) reg {
	return s.binary(op, t, x, s.constant(t, y))
}
