package compile

import (
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/program"
)

// value is what a Go expression stands for. If Go can assign to the expression, this is also its place.
//
// It is read when it is used, which may be after later calls. Go leaves that order open, and its own
// compiler does the same.
type value struct {
	*shape
	x      expr // a scalar; as a place, a Local or a Load
	check  expr // the part of a Load's index that a sub-slice added to its offset
	parts  []*value
	span   span   // of an array or a slice
	target *value // of a pointer; nil if it has none
	tile   int
	loops  int  // around the declaration of a slice variable
	unique bool // nothing else names it, so a variable may take it over
	frozen bool // its arrays never change, so a variable that does not either may share them
}

// span is a run of elements.
type span struct {
	memories                 []int // one for each column of the element; nil for a nil slice
	offset, length, capacity expr
	whole                    bool // it is all of its memory, whose own bounds then suffice
	tail                     bool // it is whole[i:], and its offset is -1 if i was out of range
}

func scalar(x expr) *value { return &value{shape: &shape{dtype: x.Type}, x: x} }

// as returns v with another type of the same structure.
func (v *value) as(s *shape) *value {
	w := *v
	w.shape = s
	return &w
}

func (v *value) field(i int) *value {
	if !v.frozen || v.parts[i].frozen || v.parts[i].kind == sliceKind {
		return v.parts[i]
	}
	part := *v.parts[i]
	part.frozen = true
	return &part
}

// memory adds the memories for n elements.
func (c *compiler) memory(elem *shape, n expr, shared bool) span {
	s := span{memories: []int{}, offset: integer(0), length: n, capacity: n, whole: true}
	for _, column := range c.columns(elem) {
		number := len(c.program.Params) + len(c.program.Arrays)
		c.program.Arrays = append(c.program.Arrays, program.Array{Type: column.dtype, Len: times(n, column.count), Shared: shared})
		s.memories, c.born[number] = append(s.memories, number), c.loops
	}
	return s
}

// allocate returns a new variable, whose contents are not yet set.
func (c *compiler) allocate(s *shape) *value {
	v := &value{shape: s, loops: c.loops}
	switch s.kind {
	case scalarKind:
		v.x = c.local(s.dtype)
	case structKind:
		for _, field := range s.fields {
			v.parts = append(v.parts, c.allocate(field))
		}
	case arrayKind:
		v.span = c.memory(s.elem, integer(s.length), false)
	case sliceKind:
		v.span = span{offset: c.local(dtype.Int64), length: c.local(dtype.Int64), capacity: c.local(dtype.Int64)}
	case tileKind:
		v.tile = len(c.program.Tiles)
		c.program.Tiles = append(c.program.Tiles, s.role)
	}
	return v
}

// zero returns a zero value that nothing else names.
func (c *compiler) zero(s *shape) *value {
	v := &value{shape: s}
	switch s.kind {
	case scalarKind:
		v.x = literal(s.dtype, 0)
	case structKind:
		for _, field := range s.fields {
			v.parts = append(v.parts, c.zero(field))
		}
	case arrayKind:
		v = c.allocate(s)
		for _, memory := range v.span.memories {
			c.emit(program.Stmt{Kind: program.Clear, Memory: memory})
		}
	case sliceKind:
		v.span = span{offset: integer(0), length: integer(0), capacity: integer(0)}
	case tileKind:
		if v = c.allocate(s); s.role == program.Sum {
			c.emit(program.Stmt{Kind: program.TileFill, Tiles: []int{v.tile}, Args: []expr{literal(dtype.Float32, 0)}})
		}
	case threadKind:
		c.refuse("a Thread must be the one that the kernel was given")
	}
	v.unique = true
	return v
}

// stored returns the object at an index, counted in such objects, of some memories.
func (c *compiler) stored(s *shape, memories []int, index expr) *value {
	v := &value{shape: s}
	switch s.kind {
	case scalarKind:
		v.x = &program.Expr{Op: program.Load, Type: s.dtype, Imm: uint64(memories[0]), Args: []expr{index}, Place: c.place()}
	case structKind:
		index = c.keep(index)
		for _, field := range s.fields {
			n := len(c.columns(field))
			v.parts, memories = append(v.parts, c.stored(field, memories[:n], index)), memories[n:]
		}
	default:
		n := integer(s.length)
		v.span = span{memories: memories, offset: times(index, s.length), length: n, capacity: n}
	}
	return v
}

// item returns an element whose index is known to be in range.
func (c *compiler) item(v *value, i expr) *value {
	item := c.stored(v.elem, c.memories(v), plus(v.span.offset, i))
	item.frozen = v.frozen && v.kind == arrayKind
	return item
}

// element returns v[i].
func (c *compiler) element(v *value, i expr) *value {
	if v.span.whole && v.elem.kind == scalarKind {
		return c.item(v, i)
	}
	i = c.within(i, v.span.length)
	element := c.item(v, i)
	if v.elem.kind == scalarKind && i.Op == program.Within && !is(v.span.offset, 0) {
		element.check = i
	}
	return element
}

func (c *compiler) memories(v *value) []int {
	if v.span.memories == nil {
		c.refuse("this slice is nil here: a slice variable must be given its memory before it is used")
	}
	return v.span.memories
}

// address returns the index to write a Load's element by. A failed check gives -1, which with a sub-slice's
// offset is another element. That must not be written in a caller's buffer.
func (c *compiler) address(v *value) expr {
	index := v.x.Args[0]
	if v.check == nil || int(v.x.Imm) >= len(c.program.Params) {
		return index
	}
	return shifted(index.Args[0], c.keep(v.check))
}

// shifted returns offset+i, or -1 if i is.
func shifted(offset, i expr) expr {
	if is(offset, 0) || i.Op == program.Literal {
		return plus(offset, i)
	}
	return choose(compare(program.Lt, i, integer(0)), i, plus(offset, i))
}

// pin returns the place that v is now, whatever then happens to its indices.
func (c *compiler) pin(v *value) *value {
	w := *v
	switch {
	case v.kind == scalarKind && v.x.Op == program.Load:
		load := *v.x
		load.Args = []expr{c.keep(c.address(v))}
		w.x, w.check = &load, nil
	case v.kind == arrayKind:
		w.span.offset = c.keep(v.span.offset)
	default: // a stored struct's index is kept already
		return v
	}
	return &w
}

// snapshot returns what v holds now, whatever then happens to v.
func (c *compiler) snapshot(v *value) *value {
	w := *v
	switch v.kind {
	case scalarKind:
		w.x, w.check = c.keep(v.x), nil
	case structKind:
		w.parts = make([]*value, len(v.parts))
		for i := range v.parts {
			w.parts[i] = c.snapshot(v.field(i))
		}
	case arrayKind:
		if v.frozen {
			return c.pin(v)
		}
		return c.variable(v).owned()
	case sliceKind:
		if !is(v.span.length, 0) {
			c.memories(v)
		}
		w.span.offset, w.span.length, w.span.capacity = c.keep(v.span.offset), c.keep(v.span.length), c.keep(v.span.capacity)
	case tileKind:
		return c.variable(v).owned()
	}
	return &w
}

// owned marks the arrays and tiles in v as free to be taken over.
func (v *value) owned() *value {
	v.unique = true
	for _, part := range v.parts {
		part.owned()
	}
	return v
}

// constant returns a variable that holds v, and that will never be changed.
func (c *compiler) constant(v *value) *value {
	var freeze func(v *value) *value
	freeze = func(v *value) *value {
		v.unique, v.frozen = false, true
		for _, part := range v.parts {
			freeze(part)
		}
		return v
	}
	return freeze(c.snapshot(v))
}

// variable returns a new variable that starts as v.
func (c *compiler) variable(v *value) *value {
	switch {
	case v.kind == structKind:
		w := &value{shape: v.shape}
		for i := range v.parts {
			w.parts = append(w.parts, c.variable(v.field(i)))
		}
		return w
	case v.kind == pointerKind, v.unique && (v.kind == arrayKind || v.kind == tileKind):
		w := *v
		w.unique, w.frozen = false, false
		return &w
	}
	w := c.allocate(v.shape)
	c.assign(w, v)
	return w
}

// assign copies v to a place. A struct's fields must not depend on that place.
func (c *compiler) assign(place, v *value) {
	switch place.kind {
	case scalarKind:
		if place.x.Op == program.Local {
			c.set(place.x, v.x)
		} else {
			c.emit(program.Stmt{Kind: program.Store, Memory: int(place.x.Imm), Args: []expr{c.address(place), v.x}})
		}
	case structKind:
		for i, part := range place.parts {
			c.assign(part, v.parts[i])
		}
	case arrayKind:
		place, v = c.pin(place), c.pin(v)
		c.each(place.shape, func(i expr) { c.assign(c.item(place, i), c.item(v, i)) })
	case sliceKind:
		c.assignSlice(place, v)
	case pointerKind:
		c.refuse("in a kernel, a pointer is set only where it is declared")
	case tileKind:
		c.refuse("a tile cannot be copied: pass a pointer to it")
	}
}

func (c *compiler) assignSlice(place, v *value) {
	from, to := v.span, &place.span
	if from.memories == nil && is(from.length, 0) {
		from.memories = to.memories
	} else {
		c.memories(v)
	}
	for i, memory := range from.memories {
		switch {
		case to.memories != nil && to.memories[i] != memory:
			c.refuse("in a kernel, a slice variable or result stays within one array or parameter: choose with an index or an if instead")
		case c.born[memory] > place.loops:
			c.refuse("in a kernel, a slice cannot outlive the turn of the loop that declares its array")
		}
	}
	to.memories = from.memories
	c.set(to.offset, from.offset)
	c.set(to.length, from.length)
	c.set(to.capacity, from.capacity)
}

// follow returns what v points to, or v if it is no pointer.
func (c *compiler) follow(v *value) *value {
	if v.kind != pointerKind {
		return v
	}
	if v.target == nil {
		c.refuse("this pointer is nil")
	}
	return v.target
}

func (c *compiler) pointerTo(v *value) *value {
	if v.unique || v.kind == scalarKind && v.x.Op != program.Load && v.x.Op != program.Local {
		v = c.variable(v)
	}
	return &value{shape: &shape{kind: pointerKind, elem: v.shape}, target: c.pin(v)}
}

// equal returns x == y.
func (c *compiler) equal(x, y *value) expr {
	if x.kind == scalarKind {
		c.arithmetic(x.x)
		return compare(program.Eq, x.x, y.x)
	}
	if x.kind != structKind && x.kind != arrayKind {
		c.refuse("a kernel can compare only numbers, bools, and arrays and structs of them")
	}
	all := c.local(dtype.Bool)
	c.set(all, truth(true))
	also := func(x, y *value) { c.set(all, op(program.And, all, c.equal(x, y))) }
	for i := range x.parts {
		also(x.parts[i], y.parts[i])
	}
	if x.kind == arrayKind {
		x, y = c.pin(x), c.pin(y)
		c.each(x.shape, func(i expr) { also(c.item(x, i), c.item(y, i)) })
	}
	return all
}
