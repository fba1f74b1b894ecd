package sm90

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

const (
	maxRank   = 5
	maxStride = 1 << 39 // in elements
	// Alignment is the elements that a view's offset and outer strides must be multiples of.
	Alignment = chunkBytes / elementBytes
)

// Addressable reports whether the copy engine can reach v: at most five axes of 16-bit elements, the last
// contiguous, and the others aligned and never backwards. The last but one must not be broadcast.
func Addressable(v fusion.View) bool {
	last := len(v.Shape) - 1
	if last < 1 || last >= maxRank || v.Buffer.DType.Size() != elementBytes || v.Offset%Alignment != 0 ||
		v.Strides[last] != 1 && v.Shape[last] > 1 || v.Strides[last-1] == 0 && v.Shape[last-1] > 1 {
		return false
	}
	return slices.Max(v.Shape) <= math.MaxInt32 && !slices.ContainsFunc(v.Strides[:last], func(stride int) bool {
		return stride < 0 || stride >= maxStride || stride%Alignment != 0
	})
}

// Map lets a kernel copy boxes from an Addressable view to tiles. A box is rows of the view's last
// axis but one, by a panel's width of its last. Outside the view, it is zeros.
//
// Coordinates are int32, in the view's order, and may be negative. The last is a multiple of Alignment.
// One thread starts each copy.
type Map struct {
	address   *ir.Value
	broadcast []bool // by axis
}

// NewMap passes the kernel a map for loads of boxes of up to 256 rows, by width 16, 32 or 64.
func NewMap(k *fusion.Kernel, v fusion.View, rows, width int) Map {
	return newMap(k, v, tensorMap(v, rows, width))
}

func newMap(k *fusion.Kernel, v fusion.View, t *cu.TensorMap) Map {
	m := Map{k.Describe(v.Buffer, t, false), make([]bool, len(v.Shape))}
	for axis, n := range v.Shape {
		m.broadcast[axis] = n > 1 && v.Strides[axis] == 0
	}
	return m
}

func tensorMap(v fusion.View, rows, width int) *cu.TensorMap {
	t := &cu.TensorMap{
		Offset: v.Offset * elementBytes, Rank: len(v.Shape),
		Box: [...]uint32{uint32(width), uint32(rows), 1, 1, 1}, Steps: [...]uint32{1, 1, 1, 1, 1},
	}
	for axis, n := range v.Shape {
		i, stride := t.Rank-1-axis, v.Strides[axis]
		if stride == 0 {
			n, stride = 1, Alignment
		}
		t.Shape[i] = uint64(n)
		if i > 0 {
			t.Strides[i-1] = uint64(stride) * elementBytes
		}
	}
	return t
}

// Prefetch asks for the map itself, so that the first copy starts sooner.
func (m Map) Prefetch() { prepare(m.address.Builder(), "prefetch.tensormap [$0];", m.address) }

// operands returns the map and coordinates as an instruction takes them, and their text if they come first.
func (m Map) operands(coords []ir.Operand) (text string, args []*ir.Value) {
	args = []*ir.Value{m.address}
	for axis, coord := range slices.Backward(coords) {
		if m.broadcast[axis] {
			coord = 0
		}
		args = append(args, m.address.Builder().Const(ir.I32, coord))
	}
	return fmt.Sprintf("[$0, %s]", list(1, len(coords))), args
}

// Load starts to copy the box at coords to the start of dst, a part of one panel, and to signal full.
func (m Map) Load(dst Tile, full Barrier, coords ...ir.Operand) { m.load(dst, full, coords, "", "") }

// Multicast is Load to the same tile and barrier in each workgroup of a cluster of the given size.
func (m Map) Multicast(cluster int, dst Tile, full Barrier, coords ...ir.Operand) {
	if cluster == 1 {
		m.Load(dst, full, coords...)
		return
	}
	m.load(dst, full, coords, ".multicast::cluster", fmt.Sprintf(", %d", 1<<cluster-1))
}

// load emits a copy with the given qualifier, and the operands that it adds.
func (m Map) load(dst Tile, full Barrier, coords []ir.Operand, qualifier, operands string) {
	source, args := m.operands(coords)
	text := fmt.Sprintf("cp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes%s [$%d], %s, [$%d]%s;",
		len(coords), qualifier, len(args), source, len(args)+1, operands)
	do(m.address.Builder(), text, append(args, dst.address, full.address)...)
}
