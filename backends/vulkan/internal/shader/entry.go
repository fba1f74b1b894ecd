package shader

import (
	"errors"
	"fmt"
	"slices"
)

// maxBinding keeps a damaged number from sizing a list.
const maxBinding = 1 << 16

// entries returns the compute entry points, of which there is at least one.
func (x *index) entries() (entries []*Entry, err error) {
	points := x.all(opEntryPoint)
	for _, point := range points {
		function := point.operand(1)
		name, ok := text(point.from(2))
		if !ok || x.bodies[function] == nil {
			return nil, point.errorf("lacks a name or a function")
		}
		if point.operand(0) != modelGLCompute {
			continue
		}
		if slices.ContainsFunc(entries, func(e *Entry) bool { return e.Name == name }) {
			return nil, fmt.Errorf("it has two entry points named %s", name)
		}
		// A lone entry point takes all that is declared, so that an unused binding keeps its argument.
		variables := x.all(opVariable)
		if len(points) > 1 {
			mentioned := x.mentions(function)
			variables = slices.DeleteFunc(variables, func(v instruction) bool { return !mentioned[v.operand(1)] })
		}
		e := &Entry{Name: name, BlockIDs: [3]int{-1, -1, -1}}
		err = x.readBlock(e, function)
		for i := 0; err == nil && i < len(variables); i++ {
			err = x.readVariable(e, variables[i])
		}
		if err != nil {
			return nil, fmt.Errorf("the entry point %s %w", name, err)
		}
		entries = append(entries, e)
	}
	if entries == nil {
		return nil, errors.New("it has no compute entry point")
	}
	return entries, nil
}

// mentions returns the IDs that a function uses, itself or through those that it calls.
func (x *index) mentions(function uint32) map[uint32]bool {
	seen := map[uint32]bool{}
	for pending := []uint32{function}; len(pending) > 0; pending = pending[1:] {
		for _, in := range x.bodies[pending[0]] {
			for _, id := range usesOf(in) {
				if !seen[id] {
					seen[id], pending = true, append(pending, id)
				}
			}
		}
	}
	return seen
}

// readBlock finds the size of a workgroup. The built-in constant overrides an execution mode.
func (x *index) readBlock(e *Entry, function uint32) error {
	var constants []uint32
	for _, in := range x.globals {
		own := in.operand(0) == function && len(in.operands) == 5
		switch builtIn, _ := x.decoration(in.operand(1), decorationBuiltIn); {
		case in.op == opExecutionMode && own && in.operand(1) == modeLocalSize:
			e.Block = [3]int{int(in.operand(2)), int(in.operand(3)), int(in.operand(4))}
		case in.op == opExecutionModeID && own && in.operand(1) == modeLocalSizeID:
			constants, e.ConstantBlock = in.from(2), true
		case (in.op == opConstantComposite || in.op == opSpecConstantComposite) && builtIn == builtInBlockSize && len(in.operands) == 5:
			constants = in.from(2)
		}
	}
	for axis, id := range constants {
		var ok bool
		if e.Block[axis], ok = x.constant(id); !ok {
			return errors.New("has a size of workgroup that is not a plain constant")
		}
		if number, ok := x.decoration(id, decorationSpecID); ok {
			e.BlockIDs[axis] = int(number)
		}
	}
	if e.Block == [3]int{} {
		return errors.New("declares no size of workgroup")
	}
	return nil
}

func (x *index) readVariable(e *Entry, v instruction) error {
	pointer := x.defined[v.operand(0)]
	if pointer.op != opTypePointer || pointer.operand(1) != v.operand(2) {
		return fmt.Errorf("has a variable, %d, whose type is not a pointer to its storage class", v.operand(1))
	}
	t := x.defined[pointer.operand(2)]
	switch v.operand(2) {
	case classWorkgroup:
		// Blocks in shared memory lie on top of each other.
		if _, aliased := x.decoration(t.operand(0), decorationBlock); aliased {
			e.SharedBytes = max(e.SharedBytes, x.sizes[t.operand(0)].bytes)
		} else {
			e.SharedBytes += x.sizes[t.operand(0)].bytes
		}
	case classPushConstant:
		if t.op != opTypeStruct || e.Push != nil {
			return errors.New("has push constants that are not one structure")
		}
		e.Push = x.members(t)
	case classUniformConstant, classUniform, classStorageBuffer:
		return x.readBinding(e, v, t)
	}
	return nil
}

func (x *index) readBinding(e *Entry, v, t instruction) error {
	set, _ := x.decoration(v.operand(1), decorationDescriptorSet)
	binding, bound := x.decoration(v.operand(1), decorationBinding)
	// Before SPIR-V 1.3 a storage buffer was a uniform with this decoration.
	_, old := x.decoration(t.operand(0), decorationBufferBlock)
	switch {
	case !bound || binding >= maxBinding:
		return fmt.Errorf("has a resource, %d, with no valid binding", v.operand(1))
	case set != 0:
		return fmt.Errorf("uses set %d, and only set 0 can be bound", set)
	case t.op != opTypeStruct || v.operand(2) != classStorageBuffer && !old:
		return fmt.Errorf("has something other than one storage buffer at binding %d", binding)
	}
	for len(e.Buffers) <= int(binding) {
		e.Buffers = append(e.Buffers, 0)
	}
	for _, m := range x.members(t) {
		e.Buffers[binding] = max(e.Buffers[binding], m.Offset+m.Bytes)
	}
	return nil
}
