package vulkan

import (
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/kernels/portable"
)

// tuned lists Vulkan's own templates, the most specialised first. Each reports whether it took the
// group, and adds nothing if it did not.
var tuned = []func(*fusion.Group, *fusion.Lowering, target) bool{}

func (d *device) Lower(g *fusion.Group, l *fusion.Lowering) error {
	for _, lower := range tuned {
		if !debug.On(debug.NoTuned) && lower(g, l, d.target) {
			return nil
		}
	}
	return portable.Lower(g, l, d.target.Limits)
}
