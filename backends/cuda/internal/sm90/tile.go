package sm90

import (
	"fmt"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

const (
	// PanelColumns is the most elements in a row of a panel, and so of a copy's box.
	PanelColumns = 64

	elementBytes = 2
	chunkBytes   = 16 // the unit that a swizzle moves
	swizzleRows  = 8  // after which its pattern repeats
)

// Tile is a matrix of 16-bit elements in shared memory, laid out as the copy engine writes it and the
// tensor cores read it. Its columns are cut into panels of Width, which lie one after another. A panel
// is row-major, but the 16-byte chunks of each row are swizzled, so that a column meets every bank.
type Tile struct {
	Rows, Columns int
	Width         int // 16, 32 or 64

	address *ir.Value
}

// NewTiles returns the first of n tiles. rows is a multiple of 8, and columns is 16, 32 or a multiple of 64.
func NewTiles(b *ir.Builder, n, rows, columns int) Tile {
	t := Tile{Rows: rows, Columns: columns, Width: min(columns, PanelColumns)}
	t.address = reserve(b, n*t.Bytes(), swizzleRows*PanelColumns*elementBytes)
	return t
}

// Bytes returns the size of a tile.
func (t Tile) Bytes() int { return t.Rows * t.Columns * elementBytes }

// At returns the tile that is i after t.
func (t Tile) At(i ir.Operand) Tile { return t.moved(i, t.Bytes()) }

// From returns the part of t from a row, a multiple of 8, and from a column, a multiple of Width. Only
// its start differs from t's.
func (t Tile) From(row, column ir.Operand) Tile {
	return t.moved(row, t.rowBytes()).moved(column, t.Rows*elementBytes)
}

func (t Tile) moved(steps ir.Operand, bytes int) Tile {
	t.address = t.address.Add(t.address.Like(steps).Mul(bytes))
	return t
}

func (t Tile) rowBytes() int { return t.Width * elementBytes }

func (t Tile) panelBytes() int { return t.Rows * t.rowBytes() }

// element returns the address of an element.
func (t Tile) element(row, column *ir.Value) *ir.Value {
	const period = PanelColumns * elementBytes
	start := row.Mul(t.rowBytes())
	swizzle := start.And(swizzleRows*period - period).Shr(3).And(t.rowBytes() - chunkBytes)
	within := column.And(t.Width - 1).Mul(elementBytes).Xor(swizzle)
	return t.address.Add(start).Add(within).Add(column.And(-t.Width).Mul(t.Rows * elementBytes))
}

// Load returns 1, 2, 4 or 8 elements of a row as float32, from a column that is a multiple of that.
func (t Tile) Load(elem dtype.DType, row, column *ir.Value, n int) *ir.Value {
	b, form := t.address.Builder(), map[int]string{1: "u16", 2: "b32", 4: "v2.b32", 8: "v4.b32"}[n]
	words := get(b, ir.U32.Vec((n+1)/2), "ld.shared."+form+" $r, [$0];", t.element(row, column))
	lanes := make([]*ir.Value, n)
	for i := range lanes {
		text := fmt.Sprintf(".reg .b16 half<2>; mov.b32 {half0, half1}, $0; cvt.f32.%s $r, half%d;", typeName(elem), i%2)
		lanes[i] = get(b, ir.F32, text, words.Lane(i/2))
	}
	return b.Pack(lanes...)
}

// StoreFragment writes a warp's fragment to the 16 rows and 16 columns of t from the given ones on.
func (t Tile) StoreFragment(row ir.Operand, column int, f Fragment) {
	b := t.address.Builder()
	lane := Lane(b)
	address := t.element(lane.And(15).Add(row), lane.Shr(4).Mul(8).Add(column%t.Width))
	do(b, "stmatrix.sync.aligned.m8n8.x4.shared.b16 [$0], $1;", address.Add(column/t.Width*t.panelBytes()), f.words)
}
