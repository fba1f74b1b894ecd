package program_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/weft/weft/internal/program"
)

func below(x *Expr) *Expr { return apply(Lt, x, leaf(Argument, i64, size)) }
func some() *Expr         { return below(thread(0)) }
func all() *Expr          { return below(leaf(BlockIndex, i64, 0)) }
func warp(x *Expr) *Expr  { return apply(Div, x, leaf(SubgroupSize, i64, 0)) }
func sum() Stmt           { return Stmt{Kind: Reduce, Local: 3, Args: []*Expr{thread(0)}} }

func global() *Expr {
	return apply(Add, apply(Mul, leaf(BlockIndex, i64, 0), leaf(BlockSize, i64, 0)), thread(0))
}

func TestWhatAllReachIsAccepted(t *testing.T) {
	reused := []Stmt{set(0, number(0)), count(0, number(4), barrier()), set(0, thread(0)), count(0, number(4))}
	for name, body := range map[string][]Stmt{
		"after a branch":            {when(some(), set(0, number(1))), barrier()},
		"after a helper's return":   {block(when(some(), leave(0))), barrier()},
		"a whole block returns":     {block(when(all(), leave(0)), barrier())},
		"a bound from memory":       {count(0, load(i64, common, number(0)), barrier())},
		"a local that is reused":    {count(1, number(2), reused...)},
		"before a continue":         {count(0, number(4), block(barrier(), when(some(), leave(0))))},
		"a step before a continue":  {loop(below(local(0)), block(barrier(), set(0, number(9)), when(some(), leave(0))))},
		"a return on the other arm": {block(otherwise(when(all(), when(some(), leave(0))), barrier()))},
		"by subgroup":               {block(set(0, thread(0)), leave(0)), set(1, warp(local(0))), count(1, number(9), sum())},
		"by global subgroup":        {block(when(below(warp(global())), leave(0)), sum())},
		"by row":                    {when(below(thread(1)), sum())},
		"by a vote":                 {loop(below(local(3)), sum())},
		"by a broadcast":            {{Kind: Shuffle, Args: []*Expr{thread(0), number(0)}}, when(below(local(0)), sum())},
	} {
		assert.NoError(t, Verify(small(body...)), name)
	}
}

func TestWhatOnlySomeReachIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		line, condition int
		body            []Stmt
	}{
		"in a branch":          {3, 2, []Stmt{when(all(), when(some(), barrier()))}},
		"in an else":           {2, 1, []Stmt{otherwise(when(some()), sum())}},
		"after a return":       {4, 2, []Stmt{block(when(some(), leave(0)), barrier())}},
		"before a break":       {2, 3, []Stmt{loop(all(), barrier(), when(some(), leave(0)))}},
		"before a return":      {3, 4, []Stmt{block(loop(all(), barrier(), when(some(), leave(1))))}},
		"a return from a loop": {4, 2, []Stmt{block(loop(some(), leave(1)), barrier())}},
		"set in a branch":      {4, 3, []Stmt{when(some(), set(0, number(1))), when(below(local(0)), barrier())}},
		"set after a return":   {6, 5, []Stmt{block(when(some(), leave(0)), set(0, number(1))), when(below(local(0)), barrier())}},
		"set before a return":  {7, 6, []Stmt{block(loop(all(), set(0, number(1)), when(some(), leave(1)))), when(below(local(0)), barrier())}},
		"a loop's count":       {4, 3, []Stmt{count(0, thread(0)), when(below(local(0)), barrier())}},
		"two iterations later": {2, 1, []Stmt{loop(below(local(0)), barrier(), set(0, local(1)), set(1, thread(0)))}},
		"a thread's own array": {2, 1, []Stmt{when(below(load(i64, own, number(0))), barrier())}},
		"an atomic's result":   {3, 2, []Stmt{{Kind: Atomic, Args: []*Expr{number(0), number(1)}}, when(below(local(0)), sum())}},
		"only a subgroup":      {2, 1, []Stmt{when(below(warp(thread(0))), barrier())}},
		"a shifted index":      {2, 1, []Stmt{when(below(warp(apply(Add, thread(0), leaf(BlockIndex, i64, 0)))), sum())}},
	} {
		var fault *DivergenceError
		require.ErrorAs(t, Verify(small(c.body...)), &fault, name)
		assert.Equal(t, fmt.Sprint("k.go:", c.line, " k.go:", c.condition), fault.Place+" "+fault.Condition, name)
	}
	assert.EqualError(t, Verify(small(when(some(), barrier()))),
		"k.go:2: only some threads of a block may reach this barrier: they can disagree on the condition at k.go:1")
}

func TestCheckBlock(t *testing.T) {
	p := small(when(below(thread(1)), sum()))
	assert.NoError(t, p.CheckBlock([3]int{64, 2, 1}, 32))
	assert.ErrorContains(t, p.CheckBlock([3]int{48, 1, 1}, 32), "not a whole number of subgroups")
	assert.ErrorContains(t, p.CheckBlock([3]int{16, 16, 1}, 32), "the block is 16 wide")
	assert.NoError(t, small(barrier()).CheckBlock([3]int{3, 1, 1}, 32))
}

func TestUniformity(t *testing.T) {
	p := small(
		when(some(), count(0, number(4))),
		set(2, warp(thread(0))),
		store(data, thread(1), local(0)),
	)
	u := p.Uniformity([3]int{64, 1, 1}, 32)
	assert.Equal(t, SameInBlock, u.Of(p.Body[0].Body[0].Args[0]), "among those that take the branch")
	assert.Equal(t, Varying, u.Of(p.Body[2].Args[1]), "and after it")
	assert.Equal(t, SameInSubgroup, u.Of(p.Body[1].Args[0]))
	assert.Equal(t, SameInBlock, u.Of(p.Body[2].Args[0]))
	assert.Equal(t, Varying, u.Control(&p.Body[0].Body[0]))
	assert.Equal(t, SameInBlock, u.Control(&p.Body[1]))
}
