package custom

import (
	"slices"

	"github.com/weft/weft/backends"
)

// Option is a setting of one call. The zero Option changes nothing.
type Option struct {
	unchecked bool
	after     []*backends.Event
}

// Unchecked leaves out the checks of indices. One that is out of range may then corrupt any memory.
// A plain Go run is checked all the same.
var Unchecked = Option{unchecked: true}

// After has a launch wait for events, of any queue and any device. It fails if one of them does.
func After(events ...*backends.Event) Option { return Option{after: slices.Clone(events)} }

func merge(opts []Option) (all Option) {
	for _, o := range opts {
		all.unchecked, all.after = all.unchecked || o.unchecked, append(all.after, o.after...)
	}
	return all
}
