package sm90

import (
	"fmt"

	"github.com/weft/weft/internal/ir"
)

const barrierBytes = 8

// Barrier is an mbarrier in shared memory. A phase of it ends once it has had all its arrivals and all
// the bytes that it was told to expect. The first phase has parity 0.
type Barrier struct{ address *ir.Value }

// NewBarriers returns the first of n barriers, each of whose phases takes the given arrivals. They
// can be used after the next ir.Builder.Barrier, or SyncCluster.
func NewBarriers(b *ir.Builder, n, arrivals int) Barrier {
	first := Barrier{reserve(b, n*barrierBytes, 64)}
	b.If(b.Thread().Lt(n), func() {
		prepare(b, fmt.Sprintf("mbarrier.init.shared::cta.b64 [$0], %d;", arrivals), first.At(b.Thread()).address)
		prepare(b, "fence.mbarrier_init.release.cluster;")
	})
	return first
}

// At returns the barrier that is i after m.
func (m Barrier) At(i ir.Operand) Barrier {
	return Barrier{m.address.Add(m.address.Like(i).Mul(barrierBytes))}
}

// Arrive counts one arrival.
func (m Barrier) Arrive() {
	do(m.address.Builder(), "mbarrier.arrive.shared::cta.b64 _, [$0];", m.address)
}

// ArriveAt counts one arrival at the same barrier of the workgroup with the given rank in the cluster.
func (m Barrier) ArriveAt(rank *ir.Value) {
	do(m.address.Builder(), ".reg .b32 remote; mapa.shared::cluster.u32 remote, $0, $1; "+
		"mbarrier.arrive.shared::cluster.b64 _, [remote];", m.address, rank)
}

// Expect counts one arrival, and makes the phase wait for copies of that many bytes too. A copy always
// counts as its whole box.
func (m Barrier) Expect(bytes ir.Operand) {
	do(m.address.Builder(), "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;", m.address, m.address.Like(bytes))
}

// Wait returns once the phase with the given parity has ended. On a new barrier, parity 1 has. It gives
// up after far longer than any kernel waits, so that a mistake is an error and not a device that hangs.
func (m Barrier) Wait(parity ir.Operand) {
	do(m.address.Builder(), ".reg .pred done; .reg .b32 tries; mov.b32 tries, 0; "+
		"retry: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; @done bra ended; "+
		"add.u32 tries, tries, 1; setp.lt.u32 done, tries, 0x1000000; @done bra retry; trap; ended:",
		m.address, m.address.Like(parity))
}

// Ring is a queue of stages, which a producer fills by copies and consumers hand back.
type Ring struct {
	Stages      int
	Full, Empty Barrier // the first of one for each stage
}

// NewRing returns a ring whose stages are empty again after the given number of arrivals. It can be
// used when its barriers can.
func NewRing(b *ir.Builder, stages, arrivals int) Ring {
	return Ring{stages, NewBarriers(b, stages, 1), NewBarriers(b, stages, arrivals)}
}

// Cursor is a thread's place in a ring.
type Cursor struct {
	ring          Ring
	stage, parity *ir.Var
}

// Cursor returns a cursor at the first stage.
func (r Ring) Cursor() Cursor {
	b := r.Full.address.Builder()
	return Cursor{r, b.Var(b.Const(ir.I32, 0)), b.Var(b.Const(ir.I32, 0))}
}

// Fill is the producer's step. It waits until the next stage is empty, and returns its index and the
// barrier that copies of the given bytes must signal.
func (c Cursor) Fill(bytes ir.Operand) (stage *ir.Value, full Barrier) {
	stage, parity := c.next()
	c.ring.Empty.At(stage).Wait(parity.Xor(1))
	full = c.ring.Full.At(stage)
	full.Expect(bytes)
	return stage, full
}

// Take is a consumer's step. It waits until the next stage is full and returns its index. The consumer
// later arrives at Empty.At(stage).
func (c Cursor) Take() (stage *ir.Value) {
	stage, parity := c.next()
	c.ring.Full.At(stage).Wait(parity)
	return stage
}

// Skip passes n stages that are another consumer's. Only parities are compared, so the next Take must
// not start before that consumer has taken them.
func (c Cursor) Skip(n *ir.Value) {
	ahead := c.stage.Get().Add(n)
	c.stage.Set(ahead.Rem(c.ring.Stages))
	c.parity.Set(c.parity.Get().Xor(ahead.Div(c.ring.Stages).And(1)))
}

func (c Cursor) next() (stage, parity *ir.Value) {
	stage, parity = c.stage.Get(), c.parity.Get()
	wraps := stage.Eq(c.ring.Stages - 1)
	c.stage.Set(wraps.Select(0, stage.Add(1)))
	c.parity.Set(wraps.Select(parity.Xor(1), parity))
	return stage, parity
}
