package device

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/simgpu"
)

// recorder is a GPU that only counts how it is asked to run calls.
type recorder struct {
	driver.Device
	runs, recordings atomic.Int64
	replays          replayCount
}

type replayCount struct{ atomic.Int64 }

func (r *recorder) Run(context.Context, []driver.Call, []driver.Memory, []uint64) error {
	r.runs.Add(1)
	return nil
}

func (r *recorder) Record([]driver.Call) driver.Recording {
	r.recordings.Add(1)
	return &r.replays
}

func (c *replayCount) Run(context.Context, []driver.Memory, []uint64) error {
	c.Add(1)
	return nil
}

func TestWhatIsRecorded(t *testing.T) {
	for name, c := range map[string]struct {
		calls, runs int
		flags       debug.Flags
		want        [3]int64 // plain runs, recordings and replays
	}{
		"several calls, often": {3, 8, 0, [3]int64{1, 1, 7}},
		"several calls, once":  {3, 1, 0, [3]int64{1, 0, 0}},
		"one call":             {1, 8, 0, [3]int64{8, 0, 0}},
		"switched off":         {3, 8, debug.NoGraph, [3]int64{8, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			defer debug.Set(debug.Set(c.flags))
			r := &recorder{Device: simgpu.New()}
			d, s := New(r), &Sequence{Calls: make([]driver.Call, c.calls)}
			var users sync.WaitGroup
			for range c.runs {
				users.Go(func() { assert.NoError(t, d.Replay(t.Context(), s, nil, nil)) })
			}
			users.Wait()
			assert.Equal(t, c.want, [3]int64{r.runs.Load(), r.recordings.Load(), r.replays.Load()})
			assert.Equal(t, int64(c.calls*c.runs), d.Stats().Launches)

			require.NoError(t, d.Close())
			assert.ErrorIs(t, d.Replay(t.Context(), s, nil, nil), driver.ErrClosed)
		})
	}
}
