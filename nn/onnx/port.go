package onnx

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/nn/onnx/internal/proto"
	"github.com/weft/weft/tensor"
)

// Port is an input or an output, as a model declares it.
type Port struct {
	Name  string
	DType tensor.DType // invalid if none is declared
	Dims  []Dim        // nil if not even their number is declared
}

// Dim is an axis of a [Port].
type Dim struct {
	Len  int    // -1 if it may be any
	Name string // of a symbolic dimension, such as "batch"; those of one name have one length
}

// String returns the length, or else the name, or else a question mark.
func (d Dim) String() string {
	switch {
	case d.Len >= 0:
		return strconv.Itoa(d.Len)
	case d.Name != "":
		return d.Name
	}
	return "?"
}

// String returns, for example, "input_ids int64 (batch, 128)".
func (p Port) String() string { return fmt.Sprintf("%s %v %s", p.Name, p.DType, p.shape()) }

func (p Port) shape() string {
	if p.Dims == nil {
		return "(...)"
	}
	dims := make([]string, len(p.Dims))
	for i, d := range p.Dims {
		dims[i] = d.String()
	}
	return "(" + strings.Join(dims, ", ") + ")"
}

func portOf(v proto.Value) Port {
	p := Port{Name: v.Name, DType: v.Type.DType()}
	if v.Dims != nil {
		p.Dims = make([]Dim, len(v.Dims))
	}
	for i, d := range v.Dims {
		p.Dims[i] = Dim(d)
	}
	return p
}

func (p Port) clone() Port {
	p.Dims = slices.Clone(p.Dims)
	return p
}

// binding is the length that an input has given a symbolic dimension.
type binding struct {
	length int
	input  string
}

// check returns an error unless t fits p and the symbols so far, to which it adds.
func (p Port) check(t tensor.Any, symbols map[string]binding) error {
	if p.DType != tensor.Invalid && t.DType() != p.DType {
		return fmt.Errorf("%w: it is %v, not %v", tensor.ErrDType, t.DType(), p.DType)
	}
	shape := t.Shape()
	if p.Dims != nil && !slices.EqualFunc(p.Dims, shape, func(d Dim, n int) bool { return d.Len < 0 || d.Len == n }) {
		return fmt.Errorf("%w: it is %v, not %s", tensor.ErrShape, shape, p.shape())
	}
	for i, d := range p.Dims {
		if d.Name == "" || d.Name == "?" { // which some converters write for every unknown length
			continue
		}
		if first, ok := symbols[d.Name]; ok && first.length != shape[i] {
			return fmt.Errorf("%w: %s is %d, but %d in %q", tensor.ErrShape, d.Name, shape[i], first.length, first.input)
		}
		symbols[d.Name] = binding{shape[i], p.Name}
	}
	return nil
}
