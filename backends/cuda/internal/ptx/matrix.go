package ptx

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// wmmaShape is the product that wmma does. Its lines in memory are aligned to the size of a fragment.
var wmmaShape = ir.MatrixShape{Elem: dtype.Float16, M: 16, N: 16, K: 16, Threads: 32, Alignment: 4 * fragmentWords}

// fragmentWords is a thread's part of a matrix of that shape, in any role: float32s, or pairs of float16.
const fragmentWords = 8

// Matrices returns the shapes of the IR's matrices that a device takes.
func Matrices(device Arch) []ir.MatrixShape {
	if device < warpMatrices.arch {
		return nil
	}
	return []ir.MatrixShape{wmmaShape}
}

// fragment is the registers of a matrix.
type fragment struct {
	words  []reg
	layout string // of a factor's loads, which its products must repeat
}

func layoutOf(v *ir.Value) string { return [...]string{".row", ".col"}[v.Imm] }

func (e *emitter) declareMatrices(k *ir.Kernel) {
	for _, m := range k.Matrices {
		if m.Shape != wmmaShape || !e.use(warpMatrices) {
			e.err = fmt.Errorf("sm_%d lacks matrices of the shape %+v", e.device, m.Shape)
		}
		e.fragments = append(e.fragments, fragment{words: lanewise(fragmentWords, func(int) reg { return e.fresh(b32) })})
	}
	k.Body.Walk(func(v *ir.Value) {
		if v.Op != ir.OpMatrixLoad || v.Matrices[0].Role == ir.Sum {
			return
		}
		f := &e.fragments[v.Matrices[0].ID]
		if f.layout != "" && f.layout != layoutOf(v) {
			e.err = errors.New("a factor is loaded both by rows and by columns")
		}
		f.layout = layoutOf(v)
	})
}

func (e *emitter) matrix(v *ir.Value) {
	const aligned, shape = ".sync.aligned", ".m16n16k16"
	of := func(i int) fragment { return e.fragments[v.Matrices[i].ID] }
	words := func(i int) string { return vector(of(i).words...) }
	switch v.Op {
	case ir.OpMatrixFill:
		for _, word := range of(0).words {
			e.do("mov.b32", word, e.scalar(v.Args[0]))
		}
	case ir.OpMatrixProduct:
		// A factor that is never loaded is undefined, so any layout will do for it.
		layouts := cmp.Or(of(0).layout, ".row") + cmp.Or(of(1).layout, ".row")
		e.do("wmma.mma"+aligned+layouts+shape+".f32.f32", words(2), words(0), words(1), words(2))
	default:
		m := v.Matrices[0]
		form := aligned + layoutOf(v) + shape + ".shared." + typeName(m.Elem())
		address, pitch := "["+e.addressOf(v)+"]", e.scalar(v.Pitch())
		if v.Op == ir.OpMatrixStore {
			e.do("wmma.store.d"+form, address, words(0), pitch)
		} else {
			e.do("wmma.load"+[...]string{ir.Left: ".a", ir.Right: ".b", ir.Sum: ".c"}[m.Role]+form, words(0), address, pitch)
		}
	}
}
