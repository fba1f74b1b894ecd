package regalloc

import (
	"math"
	"slices"
)

// Prune removes the instructions whose results nothing reads, and returns how often each register
// is read by the rest.
func (p *Program[T]) Prune() []int32 {
	reads := make([]int32, len(p.Classes))
	for i := range p.Insts {
		for _, v := range &p.Insts[i].Uses {
			reads[v]++
		}
	}
	kept := len(p.Insts)
	for i := len(p.Insts) - 1; i >= 0; i-- {
		inst := &p.Insts[i]
		if (inst.Kind == Pure || inst.Kind == Copy) && (inst.Def == None || reads[inst.Def] == 0) {
			for _, v := range &inst.Uses {
				reads[v]--
			}
			continue
		}
		kept--
		p.Insts[kept] = *inst
	}
	p.Insts = p.Insts[kept:]
	return reads
}

// propagateCopies lets the readers of a copy read its source, if that stays the same for as long
// as the copy lives.
func (p *Program[T]) propagateCopies() {
	spans, _ := p.findSpans()
	nextWrite := slices.Repeat([]int32{math.MaxInt32}, len(p.Classes))
	following := make([]int32, len(p.Insts)) // the next write of the same register
	for i := len(p.Insts) - 1; i >= 0; i-- {
		def := p.Insts[i].Def
		following[i], nextWrite[def] = nextWrite[def], int32(i)
	}
	source := make([]Reg, len(p.Classes))
	kept := 0
	for i := range p.Insts {
		inst := &p.Insts[i]
		for slot, v := range &inst.Uses {
			if source[v] != None {
				inst.Uses[slot] = source[v]
			}
		}
		nextWrite[inst.Def] = following[i]
		if span := spans[inst.Def]; inst.Kind == Copy && span.writes == 1 && span.start >= 0 && nextWrite[inst.Uses[0]] >= span.end {
			source[inst.Def] = inst.Uses[0]
			continue
		}
		p.Insts[kept] = *inst
		kept++
	}
	p.Insts = p.Insts[:kept]
}
