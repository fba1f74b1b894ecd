// Package mandelbrot has the kernel of that name from examples/kernels, which as a program cannot be imported.
package mandelbrot

//go:generate go tool weft gen

import "github.com/weft/weft/kernels"

// Count counts, for each pixel c, the steps of z ← z² + c before z escapes, up to limit. The first
// pixel is at (left, top), and the others are step apart.
//
//weft:kernel
func Count(t kernels.Thread, counts []int32, width, height int, left, top, step float32, limit int32) {
	p := t.Global()
	if p.X >= width || p.Y >= height {
		return
	}
	// On some processors Go fuses a product into a sum, unless a conversion rounds it. A device never does.
	cx, cy := left+float32(float32(p.X)*step), top-float32(float32(p.Y)*step)
	var x, y float32
	var n int32
	for ; n < limit; n++ {
		xx, yy := float32(x*x), float32(y*y)
		if xx+yy > 4 {
			break
		}
		x, y = xx-yy+cx, float32(2*x*y)+cy
	}
	counts[p.Y*width+p.X] = n
}
