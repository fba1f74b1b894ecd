package regalloc

// span is the stretch of instructions outside which a register is dead.
type span struct {
	start, end int32 // start is -1 if the register is live on entry
	writes     int32
	mentions   int32 // instructions that read or write it
	last       int32 // the latest of those
}

// region is a loop body, an arm of a branch, or the whole program.
type region struct {
	start, end int32
}

// mention is one instruction's dealings with one register.
type mention struct {
	at    int32
	reads bool
	dies  bool // the register's content is not needed after the instruction
}

type liveness struct {
	spans    []span
	regions  []*region // by instruction; one that opens a region stands outside it
	mentions []mention // grouped by register, in program order
	next     []int32   // by register: its first mention not yet passed
	limit    []int32   // by register: the end of its mentions
	pressure [][MaxClasses]int32
}

func (p *Program[T]) findRegions() []*region {
	regions := make([]*region, len(p.Insts))
	open := []*region{{-1, int32(len(p.Insts))}}
	for i := range p.Insts {
		kind := p.Insts[i].Kind
		regions[i] = open[len(open)-1]
		if kind == EndLoop || kind == Else || kind == EndIf {
			regions[i].end = int32(i)
			open = open[:len(open)-1]
		}
		if kind == Loop || kind == If || kind == Else {
			open = append(open, &region{start: int32(i)})
		}
	}
	return regions
}

// findSpans finds each register's span, which covers every loop that it enters from outside.
func (p *Program[T]) findSpans() ([]span, []*region) {
	regions := p.findRegions()
	spans := make([]span, len(p.Classes))
	var loops []*region
	touch := func(v Reg, at int32, write bool) {
		s := &spans[v]
		switch {
		case s.mentions == 0 && write:
			s.start = at
		case s.mentions == 0, s.start >= 0 && regions[s.start].end < at:
			s.start = -1
		}
		if s.mentions == 0 || s.last != at {
			s.mentions++
		}
		s.last, s.end = at, max(s.end, at)
		for _, loop := range loops {
			if loop.start > s.start {
				s.end = max(s.end, loop.end)
				break
			}
		}
	}
	for i := range p.Insts {
		inst := &p.Insts[i]
		for _, v := range &inst.Uses {
			if v != None {
				touch(v, int32(i), false)
			}
		}
		if inst.Def != None {
			touch(inst.Def, int32(i), true)
			spans[inst.Def].writes++
		}
		if inst.Kind == Loop {
			loops = append(loops, regions[i+1])
		} else if inst.Kind == EndLoop {
			loops = loops[:len(loops)-1]
		}
	}
	return spans, regions
}

func (p *Program[T]) analyse() liveness {
	l := liveness{next: make([]int32, len(p.Classes)), limit: make([]int32, len(p.Classes))}
	l.spans, l.regions = p.findSpans()
	var total int32
	for v, s := range l.spans {
		l.next[v], l.limit[v] = total, total
		total += s.mentions
	}
	l.mentions = make([]mention, total)
	for i := range p.Insts {
		for _, v := range &p.Insts[i].Uses {
			l.record(v, int32(i), true)
		}
		l.record(p.Insts[i].Def, int32(i), false)
	}
	l.pressure = make([][MaxClasses]int32, len(p.Insts))
	for v, class := range p.Classes {
		l.findDeaths(Reg(v), class)
	}
	for i := 1; i < len(l.pressure); i++ {
		for class, before := range l.pressure[i-1] {
			l.pressure[i][class] += before
		}
	}
	return l
}

func (l *liveness) record(v Reg, at int32, reads bool) {
	if v != None && (l.limit[v] == l.next[v] || l.mentions[l.limit[v]-1].at != at) {
		l.mentions[l.limit[v]] = mention{at: at, reads: reads}
		l.limit[v]++
	}
}

// findDeaths marks where v dies, and notes the changes in pressure. A variable is dead from its
// last read to a write that must follow, which is what lets an accumulator be updated in place.
func (l *liveness) findDeaths(v Reg, class Class) {
	span, mentions := l.spans[v], l.mentions[l.next[v]:l.limit[v]]
	live := false
	for i := range mentions {
		m := &mentions[i]
		m.dies = m.at == span.end
		if i+1 < len(mentions) {
			then := mentions[i+1]
			m.dies = !then.reads && l.regions[then.at] == l.regions[m.at]
		}
		switch {
		case span.writes == 0: // takes a register only if one is spare
		case !live && !m.dies:
			l.pressure[m.at][class]++
			live = true
		case live && m.dies:
			l.pressure[m.at][class]--
			live = false
		}
	}
	if live {
		l.pressure[span.end][class]--
	}
}

// upcoming returns the first mention of v at or after an instruction, or nil. Successive calls
// must not go backwards.
func (l *liveness) upcoming(v Reg, at int32) *mention {
	for ; l.next[v] < l.limit[v]; l.next[v]++ {
		if m := &l.mentions[l.next[v]]; m.at >= at {
			return m
		}
	}
	return nil
}
