package shader

import "errors"

// index finds the parts of a module whose form has been checked.
type index struct {
	globals     []instruction // those outside functions
	bodies      map[uint32][]instruction
	defined     map[uint32]instruction
	decorations map[decorated]uint32 // their first operand, if any
	sizes       map[uint32]size      // of the types
}

// decorated is a decoration of an ID, or of one of its members.
type decorated struct {
	id     uint32
	member int // or whole
	kind   uint32
}

const whole = -1

func newIndex(instructions []instruction, bound uint32) (*index, error) {
	x := &index{
		bodies: map[uint32][]instruction{}, defined: map[uint32]instruction{},
		decorations: map[decorated]uint32{}, sizes: map[uint32]size{},
	}
	var place nesting
	for _, in := range instructions {
		if err := place.enter(in); err != nil {
			return nil, err
		}
		if err := x.define(in, place.function != 0, bound); err != nil {
			return nil, err
		}
		if place.function != 0 {
			x.bodies[place.function] = append(x.bodies[place.function], in)
		} else {
			x.globals = append(x.globals, in)
		}
	}
	if place.function != 0 {
		return nil, errors.New("it ends in the middle of a function")
	}
	for _, in := range instructions {
		for _, id := range usesOf(in) {
			if _, ok := x.defined[id]; !ok {
				return nil, in.errorf("uses the ID %d, which is not defined", id)
			}
		}
	}
	return x, nil
}

// nesting follows functions and their blocks.
type nesting struct {
	function uint32 // 0 outside one
	blocks   int    // so far in the function
	inBlock  bool
}

func (n *nesting) enter(in instruction) error {
	var fits bool
	switch between := n.function != 0 && !n.inBlock; {
	case in.op == opFunction:
		fits, *n = n.function == 0, nesting{function: in.operand(1)}
	case in.op == opFunctionEnd:
		fits, *n = between && n.blocks > 0, nesting{}
	case in.op == opFunctionParameter:
		fits = between && n.blocks == 0
	case in.op == opLabel:
		fits, n.inBlock, n.blocks = between, true, n.blocks+1
	case endsBlock(in.op):
		fits, n.inBlock = n.inBlock, false
	default:
		fits = !between || in.op == opLine || in.op == opNoLine || in.op == opExtInst
	}
	if !fits {
		return in.errorf("is out of place among functions and their blocks")
	}
	return nil
}

// define notes what an instruction declares. Types and decorations come before their uses.
func (x *index) define(in instruction, inFunction bool, bound uint32) error {
	switch in.op {
	case opDecorate:
		x.decorations[decorated{in.operand(0), whole, in.operand(1)}] = in.operand(2)
	case opMemberDecorate:
		x.decorations[decorated{in.operand(0), int(in.operand(1)), in.operand(2)}] = in.operand(3)
	case opTypeForwardPointer:
		x.sizes[in.operand(0)] = pointerSize
	}
	at := resultOf(in.op, inFunction)
	if at < 0 {
		return nil
	}
	types := partsOf(in)
	if at == 1 {
		types = []uint32{in.operand(0)}
	}
	for _, t := range types {
		if _, ok := x.sizes[t]; !ok {
			return in.errorf("has the type %d, which is not declared", t)
		}
	}
	id := in.operand(at)
	if _, again := x.defined[id]; again || id == 0 || id >= bound {
		return in.errorf("defines the ID %d, which is taken or not from 1 to %d", id, int(bound)-1)
	}
	x.defined[id] = in
	if isType(in.op) {
		x.sizes[id] = x.measure(in)
	}
	return nil
}

// all returns the instructions outside functions that have an opcode.
func (x *index) all(op uint32) (found []instruction) {
	for _, in := range x.globals {
		if in.op == op {
			found = append(found, in)
		}
	}
	return found
}

func (x *index) decoration(id, kind uint32) (value uint32, ok bool) {
	value, ok = x.decorations[decorated{id, whole, kind}]
	return value, ok
}

// constant returns the value of an integer constant, or the default of one that can be specialised.
func (x *index) constant(id uint32) (value int, ok bool) {
	if in := x.defined[id]; in.op == opConstant || in.op == opSpecConstant {
		return int(in.operand(2)), true
	}
	return 0, false
}
