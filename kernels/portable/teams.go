package portable

import (
	"slices"

	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
)

const (
	// longestRun is the most terms that a thread adds to one accumulator in turn.
	longestRun = 64
	// heldWords is how many registers a thread may fill with its share of a row.
	heldWords = 32
)

// teams is the layout of a rows group. A team of threads shares a row, or a vector of rows, and
// each member takes every size-th place of it.
//
// If the inner axis is reduced, the members of a team are neighbours and lanes run along the row.
// If it is kept, neighbours belong to different teams and each lane has a row of its own.
type teams struct {
	inner, lanes int
	columns      bool // the inner axis is kept
	rows, places walk // of the kept and of the reduced axes

	threads int  // in a workgroup
	size    int  // of a team
	steps   int  // the places of a member
	batch   int  // how many of them it works on at once
	held    bool // they are unrolled, and what a later pass needs stays in registers

	chunk int // the length of row that this layout is best at
}

// perGroup returns the number of teams in a workgroup.
func (t teams) perGroup() int { return t.threads / t.size }

func (t teams) groups() int { return ceilDiv(t.rows.size(), t.perGroup()) }

// lowerRows gives g one launch, unless its rows are too long to sum accurately in one or too few
// to fill the device.
func (d device) lowerRows(g *fusion.Group) {
	t := d.planTeams(g)
	idle := t.steps > 16 && 4*t.groups() < d.ComputeUnits || t.steps > 64 && t.groups() < 2*d.ComputeUnits
	if !idle && t.steps <= longestRun*min(t.batch, 4) {
		d.rows(g, t)
		return
	}
	for i, part := range g.Split(d.lowering, t.chunk) {
		switch {
		case part.Reduced == 0:
			d.lowerMap(part)
		case i%2 == 0: // the chunks, which are short enough
			d.rows(part, d.planTeams(part))
		default:
			d.lowerRows(part)
		}
	}
}

func (d device) planTeams(g *fusion.Group) teams {
	inner := g.Inner()
	perPoint, _ := g.SplitStores()
	lanes := fitLanes(fitStores(min(widestLanes(g, inner), 8), inner, perPoint), g.Shape[inner])
	switch ragged := g.Ragged; {
	case ragged != nil && inner == ragged.Axis:
		lanes = 1
	case ragged != nil && inner == len(g.Kept()):
		lanes = fitLanes(lanes, ragged.Len)
	}
	if inner >= len(g.Kept()) {
		return d.arrange(g, inner, lanes, 1)
	}

	// Neighbours read a cache line or two between them. A small group is short of threads rather
	// than of bandwidth, and gives that up.
	width := min(ceilPow2(g.Shape[inner]/lanes), max(32/lanes, knob("WIDTH", 8)), d.MaxThreads/4)
	t := d.arrange(g, inner, lanes, width)
	small := g.Rows()*g.RowLen() <= 4*d.wave()
	for small && t.steps > 4 && t.groups() < d.ComputeUnits && width*lanes > 1 {
		width, lanes = width*lanes/2, 1
		t = d.arrange(g, inner, lanes, min(width, d.MaxThreads/4))
	}
	return t
}

// arrange sizes the teams, of which a workgroup must have at least width.
func (d device) arrange(g *fusion.Group, inner, lanes, width int) teams {
	kept := len(g.Kept())
	t := teams{
		inner: inner, lanes: lanes, columns: inner < kept,
		rows:   newWalk(g, 0, kept, inner, lanes),
		places: newWalk(g, kept, len(g.Shape), inner, lanes),
		batch:  batchSize(g, g.ReducedAxes(), lanes, knob("ROWWORDS", loadWords)),
	}
	places, live := t.places.size(), liveWords(g)

	// A member's share should outweigh the cost of combining it with the others.
	share := max(knob("SHARE", 16)/lanes, 1)
	if t.columns {
		share = max(knob("COLSHARE", 32)/lanes, 1)
	}
	share = min(share, 16, floorPow2(heldWords/lanes/max(live, 1)))
	t.chunk = max(min(knob("CHUNK", 512), d.MaxThreads)/width*share*t.places.lanes, 2)

	t.size = ceilPow2(ceilDiv(places, share))
	if !t.columns { // a team should fill a 32-byte sector with each access
		t.size = max(t.size, min(floorPow2(places/2), max(8/lanes, 2)))
	}
	for t.size*t.rows.size() < d.wave()/2 && 2*t.size <= places {
		t.size *= 2
	}
	t.size = min(t.size, d.MaxThreads/width)
	t.threads = max(t.size*width, min(d.threads(), knob("ROWTHREADS", 256)))
	t.steps = ceilDiv(places, t.size)

	unrolled := roundSteps(t.steps)
	t.held = t.steps <= t.batch ||
		live > 0 && unrolled*lanes*live <= heldWords && unrolled*lanes*g.Cost() <= 2*unrolledCost

	// Pad a short inner axis, so that a workgroup reads whole lines of it.
	if last := len(t.rows.shape) - 1; t.columns && ceilPow2(t.rows.shape[last]) == t.perGroup() {
		t.rows.shape[last] = t.perGroup()
	}
	return t
}

// roundSteps rounds n up to 1, 2, 3, 4, 6, 8, 12, 16, 24, …
func roundSteps(n int) int {
	up := ceilPow2(n)
	if up >= 4 && n <= up/4*3 {
		return up / 4 * 3
	}
	return up
}

// stages returns the expressions that are needed at each point of a row: by each pass, and then by
// the stores.
func stages(g *fusion.Group) [][]int {
	var roots [][]int
	for _, pass := range g.Passes() {
		args := make([]int, len(pass))
		for i, reduce := range pass {
			args[i] = g.Exprs[reduce].Args[0]
		}
		roots = append(roots, args)
	}
	perPoint, _ := g.SplitStores()
	return append(roots, emit.Roots(perPoint))
}

// liveWords returns the most registers that a point carries from one stage to a later one, if
// nothing is computed twice.
func liveWords(g *fusion.Group) int {
	roots, varies := stages(g), g.Varies()
	first := slices.Repeat([]int{len(roots)}, len(g.Exprs)) // the stage that computes it
	last := make([]int, len(g.Exprs))                       // the last that uses it
	for stage := range roots {
		for i, needed := range g.Needs(roots[stage]...) {
			if needed && first[i] > stage && varies[i]&g.ReducedAxes() != 0 {
				first[i] = stage
				for _, arg := range g.Exprs[i].Args {
					last[arg] = stage
				}
			}
		}
		for _, root := range roots[stage] {
			last[root] = stage
		}
	}
	most := 0
	for stage := range roots {
		live := 0
		for i, e := range g.Exprs {
			if first[i] <= stage && stage < last[i] {
				live += words(e)
			}
		}
		most = max(most, live)
	}
	return most
}
