package vulkan

import (
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/kernels/portable"
)

func (d *device) Lower(g *fusion.Group, l *fusion.Lowering) error {
	limits := d.target.Limits
	if debug.On(debug.NoTuned) {
		limits.Matrices = nil
	}
	return portable.Lower(g, l, limits)
}
