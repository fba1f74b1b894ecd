package regalloc

import (
	"math/bits"
	"slices"
)

// file is the content of one class of registers. A live value that is in none is at its home.
type file struct {
	holds [MaxRegisters]Reg
	taken uint32
	dirty uint32 // the holder's home may be out of date
}

type state [MaxClasses]file

type allocator[T any] struct {
	*Program[T]
	liveness
	usable [MaxClasses]uint32
	out    Emitter[T]

	at       int32 // the present instruction
	files    state
	latest   []uint8 // by Reg: where it is, or last was
	feeds    []Reg   // by Reg: the variable that it is copied to, or itself
	pinned   [MaxClasses]uint32
	branches []state // for each open branch, the state on the other path
	loops    []openLoop
	usage    []usage // by Reg; zero between loops
	place    Placement
}

func (a *allocator[T]) run() {
	a.latest = make([]uint8, len(a.Classes))
	a.usage = make([]usage, len(a.Classes))
	a.feeds = make([]Reg, len(a.Classes))
	for v := range a.feeds {
		a.feeds[v] = Reg(v)
	}
	for i := range a.Insts {
		if inst := &a.Insts[i]; inst.Kind == Copy && a.spans[inst.Uses[0]].writes == 1 {
			a.feeds[inst.Uses[0]] = inst.Def
		}
	}
	for i := range a.Insts {
		a.at, a.pinned = int32(i), [MaxClasses]uint32{}
		switch inst := &a.Insts[i]; inst.Kind {
		case Pure, Effect, Copy:
			a.assign(inst)
		case Loop:
			a.enterLoop(inst)
		case EndLoop:
			a.leaveLoop(inst)
		case If:
			a.assign(inst)
			a.branches = append(a.branches, a.files)
		case Else:
			a.switchArms(inst)
		case EndIf:
			a.joinArms(inst)
		}
	}
}

// assign places the operands of inst and emits it.
func (a *allocator[T]) assign(inst *Inst[T]) {
	place := &a.place
	*place = Placement{From: [MaxUses]uint8{0, 1, 2, 3, 4, 5}}
	if inst.Commutes != 0 {
		a.commute(inst)
	}
	for _, v := range &inst.Uses {
		if v != None && a.resident(v) {
			a.pinned[a.Classes[v]] |= 1 << a.latest[v]
		}
	}
	tied := inst.Tied || inst.Kind == Copy
	for slot, v := range &inst.Uses {
		switch {
		case v == None || slot == 0 && tied:
		case a.resident(v):
			place.Uses[slot] = a.latest[v]
		case inst.Memory.Has(slot):
			place.Uses[slot] = AtHome
		default:
			place.Uses[slot] = a.fetch(v)
		}
	}
	if tied {
		place.Def = a.overwritable(inst)
		place.Uses[0] = place.Def
	}
	for _, v := range &inst.Uses {
		if v != None && a.resident(v) && a.ends(v, inst) {
			a.release(v)
		}
	}
	if def := inst.Def; def != None {
		a.release(def)
		if !tied {
			a.pinned = [MaxClasses]uint32{} // an operand that is sent home can still be read
			place.Def = a.vacate(def, a.preferred(inst))
		}
		if !a.upcoming(def, a.at).dies {
			a.bind(def, place.Def)
			a.files[a.Classes[def]].dirty |= 1 << place.Def
		}
	}
	if inst.Kind != Copy {
		a.out.Emit(inst, place)
	}
}

// commute moves a dying operand to the tied slot, and an absent one to the memory slot.
func (a *allocator[T]) commute(inst *Inst[T]) {
	fill := func(slot int, among Slots, suits func(Reg) bool) {
		if !among.Has(slot) || suits(inst.Uses[slot]) {
			return
		}
		for other, v := range &inst.Uses {
			if among.Has(other) && suits(v) {
				inst.Uses[slot], inst.Uses[other] = v, inst.Uses[slot]
				a.place.From[slot], a.place.From[other] = a.place.From[other], a.place.From[slot]
				return
			}
		}
	}
	among := inst.Commutes
	if inst.Tied {
		spent := func(v Reg) bool { return a.resident(v) && a.ends(v, inst) }
		if fill(0, among, spent); spent(inst.Uses[0]) {
			among &^= 1
		}
	}
	if inst.Memory != 0 {
		fill(bits.TrailingZeros8(uint8(inst.Memory)), among, func(v Reg) bool { return !a.resident(v) })
	}
}

// overwritable returns a register that holds the first operand of inst and may be destroyed.
func (a *allocator[T]) overwritable(inst *Inst[T]) uint8 {
	v := inst.Uses[0]
	if a.resident(v) && a.ends(v, inst) {
		return a.latest[v]
	}
	if !slices.Contains(inst.Uses[:], inst.Def) {
		a.release(inst.Def)
	}
	r := a.vacate(inst.Def, a.preferred(inst))
	if a.resident(v) {
		a.out.Move(a.Classes[v], r, a.latest[v])
	} else {
		a.out.Load(r, v)
	}
	return r
}

// preferred returns the best register for the result of inst: that of the variable which it
// updates, so that no move is needed at the end of a loop, or else that of a spent operand.
func (a *allocator[T]) preferred(inst *Inst[T]) uint8 {
	class := a.Classes[inst.Def]
	if variable := a.feeds[inst.Def]; a.spans[variable].start < a.at && a.free(class)>>a.latest[variable]&1 != 0 {
		return a.latest[variable]
	}
	for _, v := range &inst.Uses {
		if v != None && a.Classes[v] == class && a.free(class)>>a.latest[v]&1 != 0 {
			return a.latest[v]
		}
	}
	return 0
}

// ends reports whether the content of v, an operand of inst, is needed no further.
func (a *allocator[T]) ends(v Reg, inst *Inst[T]) bool {
	return v == inst.Def || a.upcoming(v, a.at).dies
}

func (a *allocator[T]) resident(v Reg) bool { return a.files[a.Classes[v]].holds[a.latest[v]] == v }

func (a *allocator[T]) free(class Class) uint32 { return a.usable[class] &^ a.files[class].taken }

func (a *allocator[T]) bind(v Reg, r uint8) {
	f := &a.files[a.Classes[v]]
	f.holds[r], a.latest[v] = v, r
	f.taken |= 1 << r
}

func (a *allocator[T]) release(v Reg) {
	if a.resident(v) {
		a.files[a.Classes[v]].drop(a.latest[v])
	}
}

func (f *file) drop(r uint8) {
	f.holds[r] = None
	f.taken &^= 1 << r
	f.dirty &^= 1 << r
}

// save brings the home of a register's holder up to date.
func (a *allocator[T]) save(f *file, r uint8) {
	if f.dirty>>r&1 != 0 {
		a.out.Store(f.holds[r], r)
		f.dirty &^= 1 << r
	}
}

func (a *allocator[T]) evict(f *file, r uint8) {
	a.save(f, r)
	f.drop(r)
}

// fetch loads v into a register, which is pinned for the rest of the instruction.
func (a *allocator[T]) fetch(v Reg) uint8 {
	r := a.vacate(v, a.latest[v])
	a.out.Load(r, v)
	a.bind(v, r)
	a.pinned[a.Classes[v]] |= 1 << r
	return r
}

// vacate returns an empty register for v, the preferred one if it can.
func (a *allocator[T]) vacate(v Reg, preferred uint8) uint8 {
	class := a.Classes[v]
	switch free := a.free(class); {
	case free>>preferred&1 != 0:
		return preferred
	case free != 0:
		return lowest(free)
	}
	victim := a.leastNeeded(class)
	a.evict(&a.files[class], victim)
	return victim
}

// leastNeeded returns the register, taken but not pinned, that is cheapest to give up.
func (a *allocator[T]) leastNeeded(class Class) uint8 {
	f := &a.files[class]
	victim, farthest := uint8(0), int32(-1)
	for set := f.taken &^ a.pinned[class]; set != 0; set &= set - 1 {
		r := lowest(set)
		distance := a.nextNeed(class, r) - a.at
		if f.dirty>>r&1 == 0 {
			distance *= 2 // it leaves without a store
		}
		if distance > farthest {
			victim, farthest = r, distance
		}
	}
	return victim
}

// nextNeed returns the instruction at which the holder of r must next be in a register.
func (a *allocator[T]) nextNeed(class Class, r uint8) int32 {
	v, need := a.files[class].holds[r], int32(2*len(a.Insts))
	if m := a.upcoming(v, a.at); m != nil {
		if m.at > a.at {
			need = m.at
		} else if after := a.next[v] + 1; after < a.limit[v] {
			need = a.mentions[after].at
		}
	}
	if n := len(a.loops); n > 0 && a.loops[n-1].head[class].holds[r] == v {
		need = min(need, a.loops[n-1].end)
	}
	return need
}

func lowest(set uint32) uint8 { return uint8(bits.TrailingZeros32(set)) }
