package onnx

import (
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/handle"
	"github.com/weft/weft/nn/onnx/internal/proto"
	"github.com/weft/weft/tensor"
)

// source is where the elements of a model's tensors are.
type source struct{ folder string }

func (s *source) read(t *proto.Tensor) (*graph.Node, error) {
	if t.External != nil {
		return nil, fmt.Errorf("%w: external data", ErrUnsupported)
	}
	n := handle.NodeOf(tensor.FromBytes(t.Type.DType(), t.Data, t.Shape...))
	return n, n.Err()
}
