package main

import (
	"math"
	"slices"
	"time"

	"github.com/weft/weft/bench/internal/protocol"
)

// batchesPerTurn is how many batches a contender runs before the next has its turn, after one more
// that warms its caches and wakes its threads.
const batchesPerTurn = 3

// contender is Weft or a peer, ready to run one workload.
type contender struct {
	name string
	// run returns the seconds that each of some batches of calls took.
	run func(calls, batches int) ([]float64, error)

	calls   int       // in a batch
	slow    bool      // one call outlasts a whole turn, so a turn is one call
	samples []float64 // seconds a call, from each batch
	err     error     // ends its part in the race
}

// race times the contenders in turns, so that a change in the machine's load falls on all alike.
func race(contenders []*contender, rounds int, batch time.Duration) {
	for _, c := range contenders {
		c.err = c.calibrate(batch.Seconds())
	}
	for range rounds {
		for _, c := range contenders {
			if c.err == nil {
				c.err = c.turn()
			}
		}
	}
}

// calibrate finds how many calls fill a batch.
func (c *contender) calibrate(batch float64) error {
	for c.calls = 1; ; {
		seconds, err := c.run(c.calls, 2)
		if err != nil {
			return err
		}
		took := max(seconds[1], 1e-7)
		if c.slow = c.calls == 1 && took > 4*batchesPerTurn*batch; took > 0.7*batch {
			return nil
		}
		c.calls = int(float64(c.calls)*min(batch/took, 1000)) + 1
	}
}

func (c *contender) turn() error {
	warm, timed := 1, batchesPerTurn
	if c.slow {
		warm, timed = 0, 1
	}
	seconds, err := c.run(c.calls, warm+timed)
	if err != nil {
		return err
	}
	for _, s := range seconds[warm:] {
		c.samples = append(c.samples, s/float64(c.calls))
	}
	return nil
}

func (c *contender) microseconds() float64 { return math.Round(1e9*median(c.samples)) / 1e3 }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// local returns a contender in this process, each of whose batches ends with sync.
func local(name string, call, sync func() error) *contender {
	return &contender{name: name, run: func(calls, batches int) ([]float64, error) {
		return protocol.TimeBatches(calls, batches, call, sync)
	}}
}
