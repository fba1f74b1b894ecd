package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

type device string

const (
	cpu      device = "cpu"
	gpu      device = "gpu"
	otherGPU device = "other gpu"
)

func (d device) IsDefault() bool { return d == cpu }
func (d device) String() string  { return string(d) }

type borrowedStorage struct{}

func (borrowedStorage) Borrowed() bool { return true }

func dataOn(d graph.Device, shape ...int) *graph.Node {
	return graph.Data(dtype.Float32, shape, d, nil)
}

func TestOperandsMeetOnOneDevice(t *testing.T) {
	add := func(a, b *graph.Node) *graph.Node { return graph.Apply(graph.OpAdd, a, b) }
	assert.Nil(t, add(floats(2), floats(2)).Device())
	assert.Equal(t, cpu, add(floats(2), dataOn(cpu, 2)).Device())
	assert.Equal(t, gpu, add(dataOn(cpu, 2), dataOn(gpu, 2)).Device())
	assert.ErrorIs(t, add(dataOn(gpu, 2), dataOn(otherGPU, 2)).Err(), graph.ErrDevice)

	row := dataOn(cpu, 2)
	broadcast := add(row, dataOn(gpu, 100, 2)).Expr().Inputs[0]
	assert.Same(t, graph.Join(row, gpu), broadcast.Expr().Inputs[0], "uploaded once, before it is broadcast")
}

func TestBorrowedDataIsUploadedEachTime(t *testing.T) {
	x := graph.Data(dtype.Float32, nil, cpu, borrowedStorage{})
	assert.NotSame(t, graph.Join(x, gpu), graph.Join(x, gpu))
}

func TestTracesDoNotMix(t *testing.T) {
	trace := new(graph.Trace)
	x, stranger := graph.Param(trace, 0, dtype.Float32, nil, cpu), graph.Param(new(graph.Trace), 0, dtype.Float32, nil, cpu)
	assert.Same(t, trace, graph.Apply(graph.OpAdd, floats(), x).Trace())
	assert.ErrorIs(t, graph.Apply(graph.OpAdd, x, stranger).Err(), graph.ErrTraced)
}

func TestResolvingDropsTheInputsOnce(t *testing.T) {
	x := graph.Reduce(graph.OpSum, graph.Apply(graph.OpNeg, dataOn(cpu, 100)), []int{0})
	depth, retained := x.Backlog()
	assert.Equal(t, []int{2, 400}, []int{depth, int(retained)})

	pending := x.Expr()
	assert.True(t, x.Resolve(pending, &graph.Expr{Op: graph.OpData, Ref: "first"}))
	assert.False(t, x.Resolve(pending, &graph.Expr{Op: graph.OpData, Ref: "second"}))
	assert.Equal(t, "first", x.Expr().Ref)
	assert.Empty(t, x.Expr().Inputs)
	depth, retained = x.Backlog()
	assert.Equal(t, []int{0, 4}, []int{depth, int(retained)})
}

func TestTheBacklogOfADoublingGraphDoesNotOverflow(t *testing.T) {
	x := dataOn(cpu, 1)
	for range 100 {
		x = graph.Apply(graph.OpAdd, x, x)
	}
	_, retained := x.Backlog()
	assert.Positive(t, retained)
}

func TestReachReportsAnEarlierVisit(t *testing.T) {
	x := floats()
	assert.Equal(t, []bool{false, true, true}, []bool{x.Reach(), x.Reach(), x.Reach()})
}
