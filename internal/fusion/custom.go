package fusion

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/program"
)

// Custom is a launch of a user's kernel, whose program has been verified.
//
// What is lowered for one grid and one set of lengths serves others too. So a template learns of those
// only through [Custom.Size], [Custom.Holds] and [Custom.Launch], and adds no scratch whose length
// depends on them. A block that is too large for the device, or needs too much shared memory, is the
// template's to refuse. A grid may have more blocks than the device launches at once.
type Custom struct {
	Program *program.Program
	Threads [3]int // in a block; each is positive
	// Args has one for each of Program.Params: a slice's Buffer, a scalar's Slot, a constant's Bits. Two
	// slices have the same Buffer or do not overlap. An empty one has an address too.
	Args []Arg
	// Fault has no Buffer if indices are not checked. It starts as 0, and a bad index raises it to 1 + its
	// Place, by an atomic maximum on [Custom.Flag].
	Fault Fault
	Sizes Sizes

	assumed []func(Sizes) bool
	resize  []func(s Sizes, faultAt int, launches []Launch)
}

// Sizes is what changes from one launch of a user's kernel to the next, with no new code.
type Sizes struct {
	Grid [3]int // in blocks; each is positive, and the number of all their threads fits an int
	Lens []int  // for each parameter: a slice's elements, or 0
}

// Blocks returns the number of blocks.
func (s Sizes) Blocks() int { return s.Grid[0] * s.Grid[1] * s.Grid[2] }

// Checked reports whether indices are checked.
func (c *Custom) Checked() bool { return c.Fault.Buffer != nil }

// Size returns a function of the sizes as an argument of k, of the integer type t. k must be the next
// kernel to be launched.
func (c *Custom) Size(k *Kernel, t ir.Type, of func(Sizes) int) *ir.Value {
	return c.argument(k, t, func(s Sizes, _ int) int { return of(s) })
}

// Flag returns the place of the Fault. Its index is an argument, so that all a plan's calls of a kernel share their code.
func (c *Custom) Flag(k *Kernel) ir.Place {
	return k.Memory(c.Fault.Buffer).At(c.argument(k, k.IndexType, func(_ Sizes, at int) int { return at }))
}

func (c *Custom) argument(k *Kernel, t ir.Type, of func(s Sizes, faultAt int) int) *ir.Value {
	launch, arg := len(k.lowering.Launches), len(k.args)
	c.resize = append(c.resize, func(s Sizes, at int, launches []Launch) { launches[launch].Args[arg].Bits = uint64(of(s, at)) })
	return k.Argument(t, uint64(of(c.Sizes, c.Fault.At)))
}

// Holds answers a question that the code depends on, such as whether indices fit 32 bits. Sizes that give
// the other answer are lowered anew.
func (c *Custom) Holds(test func(Sizes) bool) bool {
	answer := test(c.Sizes)
	c.assumed = append(c.assumed, func(s Sizes) bool { return test(s) == answer })
	return answer
}

// Launch is [Kernel.Launch] for a number of workgroups that is a function of the sizes.
func (c *Custom) Launch(k *Kernel, groups func(Sizes) int) *Launch {
	launch := len(k.lowering.Launches)
	c.resize = append(c.resize, func(s Sizes, _ int, launches []Launch) { launches[launch].Groups = groups(s) })
	return k.Launch(groups(c.Sizes))
}

// Resize returns the launches for other sizes and another Fault.At, given all those of the Lowering that c went
// into. It reports false if those sizes need other code.
func (c *Custom) Resize(launches []Launch, s Sizes, faultAt int) ([]Launch, bool) {
	for _, holds := range c.assumed {
		if !holds(s) {
			return nil, false
		}
	}
	launches = slices.Clone(launches)
	for i := range launches {
		launches[i].Args = slices.Clone(launches[i].Args)
	}
	for _, resize := range c.resize {
		resize(s, faultAt, launches)
	}
	return launches, true
}
