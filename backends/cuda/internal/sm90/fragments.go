package sm90

import "github.com/weft/weft/internal/ir"

// FragmentVar carries a Fragment from one turn of a loop to the next. It must not be set between a
// Multiply that reads it and the WaitMMA that covers that.
type FragmentVar struct{ words *ir.Var }

// NewFragmentVar returns a fragment of zeros.
func NewFragmentVar(b *ir.Builder) FragmentVar { return FragmentVar{b.Var(b.Const(ir.U32.Vec(4), 0))} }

// Get returns the fragment. As a factor, it must be got before the FenceMMA.
func (v FragmentVar) Get() Fragment { return Fragment{v.words.Get()} }

// Set replaces the fragment.
func (v FragmentVar) Set(f Fragment) { v.words.Set(f.words) }
