package cuda

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/internal/driver"
)

// event is the end of a command and, on a timed queue, its start.
type event struct {
	device     *device
	start, end cu.Event

	// The clock's lock guards these.
	measured       bool
	started, ended time.Duration
}

func (e *event) create(timed bool) (err error) {
	if !timed {
		e.end, err = cu.NewEvent(cu.Blocking | cu.Untimed)
		return err
	}
	if e.start, err = cu.NewEvent(0); err == nil {
		e.end, err = cu.NewEvent(cu.Blocking)
	}
	return err
}

func (e *event) Wait() error { return e.device.do(e.end.Wait) }

func (e *event) Times() (start, end time.Duration, err error) {
	c := &e.device.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if !e.measured {
		if e.start == 0 {
			return 0, 0, fmt.Errorf("%w: the event's queue is not timed", driver.ErrArgument)
		}
		err = e.device.do(func() error { return c.measure(e) })
	}
	return e.started, e.ended, err
}

func (e *event) Native() driver.Handles { return driver.Handles{"CUevent": uintptr(e.end)} }

func (e *event) Free() {
	// A context that has failed says so to its next user.
	_ = e.device.do(func() error { return cmp.Or(e.start.Destroy(), e.end.Destroy()) })
}

// maxSpan is the longest span that the driver gives to within 0.1 µs. It counts in a float32.
const maxSpan = time.Second

// clock tells the time of events since the device was opened. The driver gives only the span between
// two, so the clock measures from a mark, which it moves up as time passes. Its methods need the context.
type clock struct {
	mu   sync.Mutex
	mark cu.Event
	time time.Duration // of the mark
}

func (c *clock) start(idle cu.Stream) (err error) {
	if c.mark, err = cu.NewEvent(0); err != nil {
		return err
	}
	return cmp.Or(idle.Record(c.mark), c.mark.Wait())
}

func (c *clock) stop() error { return c.mark.Destroy() }

// measure sets the times of an event that has been reached.
func (c *clock) measure(e *event) error {
	toStart, err := e.start.Since(c.mark)
	if err != nil {
		return err
	}
	from, at := c.mark, c.time
	if toStart > maxSpan {
		from, at = e.start, c.time+toStart
	}
	toEnd, err := e.end.Since(from)
	if err != nil {
		return err
	}
	e.measured, e.started, e.ended = true, c.time+toStart, at+toEnd
	if from != c.mark { // the event needs its start no more, and frees the old mark instead
		c.mark, c.time, e.start = from, at, c.mark
	}
	return nil
}
