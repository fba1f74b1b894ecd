package compile

import (
	"go/ast"
	"go/types"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/program"
)

const kernelsPath = Module + "/kernels"

type kind uint8

const (
	scalarKind kind = iota
	structKind
	arrayKind
	sliceKind
	pointerKind
	threadKind
	tileKind
)

// shape is a Go type that a kernel may use, with its type parameters replaced.
type shape struct {
	kind   kind
	dtype  dtype.DType
	role   program.TileRole
	length int64
	elem   *shape
	fields []*shape
	names  map[string]int // of the fields
	named  *types.Named   // for its methods
	args   []*shape       // of named
}

var basics = map[types.BasicKind]dtype.DType{
	types.Bool: dtype.Bool, types.Int: dtype.Int64, types.Uint: dtype.Uint64,
	types.Int8: dtype.Int8, types.Int16: dtype.Int16, types.Int32: dtype.Int32, types.Int64: dtype.Int64,
	types.Uint8: dtype.Uint8, types.Uint16: dtype.Uint16, types.Uint32: dtype.Uint32, types.Uint64: dtype.Uint64,
	types.Float32: dtype.Float32, types.Float64: dtype.Float64,
}

// builtIn holds the named types that are not what their declarations say.
var builtIn = map[string]shape{
	"github.com/x448/float16.Float16": {dtype: dtype.Float16},
	Module + "/tensor.BFloat16":       {dtype: dtype.BFloat16},
	kernelsPath + ".Thread":           {kind: threadKind},
	kernelsPath + ".LeftTile":         {kind: tileKind, role: program.Left},
	kernelsPath + ".RightTile":        {kind: tileKind, role: program.Right},
	kernelsPath + ".SumTile":          {kind: tileKind, role: program.Sum},
}

// fullName returns the import path and the name of a named type, and "" for any other.
func fullName(t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil {
		return named.Obj().Pkg().Path() + "." + named.Obj().Name()
	}
	return ""
}

func spell(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

func isHalf(t dtype.DType) bool { return t == dtype.Float16 || t == dtype.BFloat16 }

func (c *compiler) shapeOf(e ast.Expr) *shape { return c.shape(c.pkg.Info.TypeOf(e)) }

func (c *compiler) shape(t types.Type) *shape { return c.nested(t, 0) }

func (c *compiler) nested(t types.Type, depth int) *shape {
	const maxDepth = 32
	if c.steps++; depth > maxDepth || c.steps > maxSteps {
		c.refuse("a kernel cannot use a recursive type")
	}
	s := new(shape)
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return c.types[t]
	case *types.Named:
		var known bool
		if *s, known = builtIn[fullName(t)]; !known {
			*s = *c.structure(t, depth)
		}
		s.named, s.args = t, nil
		for arg := range t.TypeArgs().Types() {
			s.args = append(s.args, c.nested(arg, depth+1))
		}
		return s
	case nil:
		c.refuse("the type of this is not known")
	}
	return c.structure(types.Default(t), depth)
}

func (c *compiler) structure(t types.Type, depth int) *shape {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if d, ok := basics[u.Kind()]; ok {
			return &shape{dtype: d}
		}
	case *types.Struct:
		s := &shape{kind: structKind, names: map[string]int{}}
		for field := range u.Fields() {
			s.names[field.Name()] = len(s.fields)
			s.fields = append(s.fields, c.nested(field.Type(), depth+1))
		}
		return s
	case *types.Array:
		s := &shape{kind: arrayKind, length: u.Len(), elem: c.nested(u.Elem(), depth+1)}
		c.columns(s)
		return s
	case *types.Slice:
		s := &shape{kind: sliceKind, elem: c.nested(u.Elem(), depth+1)}
		c.columns(s.elem)
		return s
	case *types.Pointer:
		return &shape{kind: pointerKind, elem: c.nested(u.Elem(), depth+1)}
	}
	c.refuse("a kernel cannot use the type %s", spell(t))
	return nil
}

// column is the memory that one scalar field takes. An array of structs is kept as an array for each field.
type column struct {
	dtype dtype.DType
	count int64
}

func (c *compiler) columns(s *shape) []column {
	var all []column
	switch s.kind {
	case scalarKind:
		all = []column{{s.dtype, 1}}
	case structKind:
		for _, field := range s.fields {
			all = append(all, c.columns(field)...)
		}
	case arrayKind:
		all = c.columns(s.elem)
		for i := range all {
			if s.length > maxElements/max(all[i].count, 1) {
				c.refuse("an array in a kernel can have at most %d elements", maxElements)
			}
			all[i].count *= s.length
		}
	default:
		c.refuse("in a kernel, the elements of arrays and slices must be made of numbers and bools")
	}
	return all
}
