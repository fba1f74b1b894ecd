package kernels

import (
	"unsafe"

	"github.com/x448/float16"
)

// TileSide is the number of rows and of columns in a tile.
const TileSide = 16

// LeftTile is the left factor of a product: a matrix of float16 that a subgroup holds. Tiles use a device's
// matrix units where it has some.
//
// The whole subgroup must call a tile's methods together, with the same arguments. Load or fill a tile
// before any other use.
type LeftTile struct{ left factor }

// RightTile is the right factor of a product. It is used as a [LeftTile] is.
type RightTile struct{ right factor }

// SumTile is a sum of products, in float32. It is used as a [LeftTile] is.
type SumTile struct {
	// A thread keeps only every SubgroupSize-th element, from its Lane on.
	sums [TileSide * TileSide]float32
}

// factor is a whole matrix, of which each thread has a copy.
type factor [TileSide][TileSide]float32

// Load reads the tile's rows from s. They start pitch elements apart.
func (a *LeftTile) Load(t Thread, s []float16.Float16, pitch int) { a.left.load(t, s, pitch) }

// Load reads the tile's rows from s. They start pitch elements apart.
func (b *RightTile) Load(t Thread, s []float16.Float16, pitch int) { b.right.load(t, s, pitch) }

func (f *factor) load(t Thread, s []float16.Float16, pitch int) {
	t.own().Agree("Load", address(s), pitch)
	for row := range f {
		for column := range f[row] {
			f[row][column] = s[row*pitch+column].Float32()
		}
	}
}

// Fill sets every element to v.
func (c *SumTile) Fill(t Thread, v float32) {
	t.own().Agree("Fill", pack(v), 0)
	for i := range c.sums {
		c.sums[i] = v
	}
}

// Load reads the tile's rows from s. They start pitch elements apart.
func (c *SumTile) Load(t Thread, s []float32, pitch int) {
	t.own().Agree("Load", address(s), pitch)
	c.each(t, func(sum *float32, row, column int) { *sum = s[row*pitch+column] })
}

// Store writes the tile's rows to s. They start pitch elements apart. Any thread may write any of them, so
// a barrier must come before they are read.
func (c *SumTile) Store(t Thread, s []float32, pitch int) {
	t.own().Agree("Store", address(s), pitch)
	c.each(t, func(sum *float32, row, column int) { s[row*pitch+column] = *sum })
}

// AddProduct adds the matrix product a·b. The order and the rounding of its sums depend on the device.
func (c *SumTile) AddProduct(t Thread, a *LeftTile, b *RightTile) {
	t.own().Agree("AddProduct", 0, 0)
	c.each(t, func(sum *float32, row, column int) {
		for k := range TileSide {
			*sum += a.left[row][k] * b.right[k][column]
		}
	})
}

// each visits the elements that the thread keeps.
func (c *SumTile) each(t Thread, visit func(sum *float32, row, column int)) {
	for i := t.Lane(); i < len(c.sums); i += t.SubgroupSize() {
		visit(&c.sums[i], i/TileSide, i%TileSide)
	}
}

func address[T any](s []T) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(s)))) }
