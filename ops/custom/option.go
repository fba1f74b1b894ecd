package custom

import (
	"cmp"
	"slices"

	"github.com/weft/weft/backends"
)

// Option is a setting of one call. The zero Option changes nothing.
type Option struct {
	unchecked bool
	subgroup  int
	after     []*backends.Event
}

// Unchecked leaves out the checks of indices. One that is out of range may then corrupt any memory.
// A plain Go run is checked all the same.
var Unchecked = Option{unchecked: true}

// After has a launch wait for events, of any queue and any device. It fails if one of them does.
func After(events ...*backends.Event) Option { return Option{after: slices.Clone(events)} }

// SubgroupSize sets the threads in a subgroup of a plain Go run, a power of two. The default is 32, as on
// NVIDIA. A device has a size of its own, and ignores this.
func SubgroupSize(n int) Option { return Option{subgroup: n} }

func merge(opts []Option) (all Option) {
	for _, o := range opts {
		all.unchecked, all.after = all.unchecked || o.unchecked, append(all.after, o.after...)
		all.subgroup = cmp.Or(o.subgroup, all.subgroup)
	}
	return all
}
