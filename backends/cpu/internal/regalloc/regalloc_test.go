package regalloc

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A test instruction hashes its operands and its Op. An Effect reports the hash, an If tests it,
// and a loop runs Op%3 times.
type testInst = Inst[uint64]

// step is an instruction on the cells of one array.
type step struct {
	kind Kind
	op   uint64
	def  int
	uses []int
}

func execute(steps []step, cells []uint64) (reports []uint64) {
	partner, open := make([]int, len(steps)), []int{}
	for i, s := range steps {
		if s.kind == EndLoop || s.kind == Else || s.kind == EndIf {
			opener := open[len(open)-1]
			partner[opener], partner[i], open = i, opener, open[:len(open)-1]
		}
		if s.kind == Loop || s.kind == If || s.kind == Else {
			open = append(open, i)
		}
	}
	turns := make([]uint64, len(steps))
	for pc := 0; pc < len(steps); pc++ {
		s := steps[pc]
		hash := s.op
		for _, cell := range s.uses {
			hash += cells[cell] * 0x9e3779b97f4a7c15 >> 7
		}
		switch {
		case s.kind == Pure:
			cells[s.def] = hash
		case s.kind == Copy:
			cells[s.def] = cells[s.uses[0]]
		case s.kind == Effect:
			reports = append(reports, hash)
		case s.kind == Else, s.kind == If && hash&1 == 0, s.kind == Loop && s.op%3 == 0:
			pc = partner[pc]
		case s.kind == Loop:
			turns[partner[pc]] = s.op%3 - 1
		case s.kind == EndLoop && turns[pc] > 0:
			turns[pc]--
			pc = partner[pc]
		}
	}
	return reports
}

// machine records allocated code. Its cells are the registers of each class, and then the homes.
type machine struct {
	t       *testing.T
	classes []Class
	steps   []step
}

func home(v Reg) int { return MaxClasses*MaxRegisters + int(v) }

func (m *machine) cell(v Reg, r uint8) int {
	if r == AtHome {
		return home(v)
	}
	return int(m.classes[v])*MaxRegisters + int(r)
}

func (m *machine) copy(to, from int) { m.steps = append(m.steps, step{Copy, 0, to, []int{from}}) }

func (m *machine) Move(class Class, to, from uint8) {
	m.copy(int(class)*MaxRegisters+int(to), int(class)*MaxRegisters+int(from))
}

func (m *machine) Load(to uint8, v Reg) { m.copy(m.cell(v, to), home(v)) }

func (m *machine) Store(v Reg, from uint8) { m.copy(home(v), m.cell(v, from)) }

func (m *machine) Emit(inst *testInst, at *Placement) {
	s := step{kind: inst.Kind, op: inst.Op, def: m.cell(inst.Def, at.Def)}
	for slot, v := range inst.Uses {
		if v != None {
			s.uses = append(s.uses, m.cell(v, at.Uses[slot]))
		}
		if at.Uses[slot] == AtHome && !inst.Memory.Has(slot) || slot == 0 && inst.Tied && at.Def != at.Uses[0] {
			m.t.Errorf("%+v is placed as %+v", inst, at)
		}
	}
	m.steps = append(m.steps, s)
}

// generator makes random programs. Variables declared in a loop or a branch stay within it.
type generator struct {
	Program[uint64]
	rng       *rand.Rand
	visible   [2][]Reg
	variables []Reg
}

func (g *generator) define(class Class) Reg {
	g.Classes = append(g.Classes, class)
	g.visible[class] = append(g.visible[class], Reg(len(g.Classes)-1))
	return Reg(len(g.Classes) - 1)
}

func (g *generator) value(class Class) Reg {
	values := g.visible[class]
	return values[max(g.rng.IntN(len(values)), g.rng.IntN(len(values)))]
}

func (g *generator) block(statements, depth int) {
	defer func(visible [2][]Reg, variables []Reg) { g.visible, g.variables = visible, variables }(g.visible, g.variables)
	add := func(insts ...testInst) { g.Insts = append(g.Insts, insts...) }
	for range statements {
		class, op := Class(g.rng.IntN(2)), g.rng.Uint64()
		one := [MaxUses]Reg{g.value(class)}
		switch kind := g.rng.IntN(16); {
		case kind == 0 && depth < 3:
			add(testInst{Kind: Loop, Uses: one, Op: op})
			g.block(10, depth+1)
			add(testInst{Kind: EndLoop, Uses: one})
		case kind == 1 && depth < 3:
			add(testInst{Kind: If, Uses: one})
			if g.block(6, depth+1); op&1 == 0 {
				add(testInst{Kind: Else})
				g.block(6, depth+1)
			}
			add(testInst{Kind: EndIf})
		case kind < 4:
			add(testInst{Kind: Copy, Uses: one, Def: g.define(class)})
			g.variables = append(g.variables, g.Insts[len(g.Insts)-1].Def)
		case kind < 7 && len(g.variables) > 0:
			v := g.variables[g.rng.IntN(len(g.variables))]
			add(testInst{Kind: Copy, Def: v, Uses: [MaxUses]Reg{g.value(g.Classes[v])}})
		case kind < 10:
			add(testInst{Kind: Effect, Uses: one})
		default:
			uses := [MaxUses]Reg{one[0], g.value(class), g.value(class), g.value(1 - class)}
			add(testInst{Tied: op&1 == 0, Memory: Slots(op & 4), Commutes: 7 * Slots(op>>3&1), Uses: uses, Def: g.define(class), Op: op})
		}
	}
}

func TestAllocatedCodeComputesTheSame(t *testing.T) {
	for seed := range uint64(1500) {
		g := &generator{Program: Program[uint64]{Classes: []Class{0}}, rng: rand.New(rand.NewPCG(seed, 0))}
		for input := range 6 {
			g.define(Class(input % 2))
		}
		g.block(50, 0)
		cells := make([]uint64, home(Reg(len(g.Classes))))
		for i := range cells {
			cells[i] = g.rng.Uint64()
		}
		var virtual []step
		for _, inst := range g.Insts {
			s := step{kind: inst.Kind, op: inst.Op, def: home(inst.Def)}
			for _, v := range inst.Uses {
				if v != None {
					s.uses = append(s.uses, home(v))
				}
			}
			virtual = append(virtual, s)
		}
		m := &machine{t: t, classes: g.Classes}
		g.Prune()
		g.Allocate([MaxClasses]uint32{0b1111, 1<<(5+seed%12) - 2}, m)
		require.Equal(t, execute(virtual, slices.Clone(cells)), execute(m.steps, cells), "seed %d", seed)
	}
}
