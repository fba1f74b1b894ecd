package sm90

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

const maxStep = 8

// Patches lets a kernel copy what one tap of a convolution's filter meets: a row of the box for each of a
// run of output pixels, which may go on from line to line and from image to image.
type Patches struct{ Map }

// Unfoldable reports whether a filter of the given taps, down and across, has a window that fits the
// fields of a map.
func Unfoldable(w graph.Window, taps [2]int) bool {
	for i := range 2 {
		reach := (taps[i] - 1) * w.Dilation[i]
		if w.Stride[i] > maxStep || max(w.Before[i], w.After[i], reach) > math.MaxInt8 {
			return false
		}
	}
	return true
}

// NewPatches passes the kernel a map of x [N, H, W, C], which is Addressable and not broadcast, for boxes
// of the given pixels by channels.
func NewPatches(k *fusion.Kernel, x fusion.View, w graph.Window, taps [2]int, pixels, channels int) Patches {
	t := tensorMap(x, pixels, channels)
	t.Im2col = true
	for i := range 2 {
		t.Lower[1-i], t.Upper[1-i] = int32(-w.Before[i]), int32(w.After[i]-(taps[i]-1)*w.Dilation[i])
		t.Steps[2-i] = uint32(w.Stride[i])
	}
	return Patches{newMap(k, x, t)}
}

// Load starts a copy to dst that signals full. corner is where the first pixel's first tap lies in x, with
// the first channel to copy, and down and across are the distances from there to the tap that is wanted.
func (p Patches) Load(dst Tile, full Barrier, corner [4]*ir.Value, down, across *ir.Value) {
	do(p.address.Builder(), ".reg .b16 x, y; cvt.u16.u32 x, $7; cvt.u16.u32 y, $8; "+
		"cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [$0], [$1, {$2, $3, $4, $5}], [$6], {x, y};",
		dst.address, p.address, corner[3], corner[2], corner[1], corner[0], full.address, across, down)
}
