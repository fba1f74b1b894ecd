package vulkan

import (
	"fmt"
	"math/bits"
	"time"

	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

// event is a value of a queue's timeline.
type event struct {
	timeline  *timeline
	value     uint64
	stopwatch vk.Stopwatch // if the queue is timed
}

func (e *event) Wait() error { return e.timeline.wait(e.value) }

func (e *event) Times() (start, end time.Duration, err error) {
	if e.stopwatch == 0 {
		return 0, 0, fmt.Errorf("%w: the event's queue is not timed", driver.ErrArgument)
	}
	gpu := e.timeline.gpu
	first, last, err := gpu.Ticks(e.stopwatch)
	last = first + (last-first)&(1<<gpu.Family.ClockBits-1) // a short clock may have wrapped
	return duration(first, gpu.Family.Tick), duration(last, gpu.Family.Tick), err
}

// duration converts ticks of so many nanoseconds. It counts in fixed point, since a clock that
// started in 1970 is beyond a float's precision.
func duration(ticks uint64, tick float64) time.Duration {
	high, low := bits.Mul64(ticks, uint64(tick*(1<<32)))
	return time.Duration(high<<32 | low>>32)
}

func (e *event) Native() driver.Handles {
	return driver.Handles{"VkSemaphore": uintptr(e.timeline.semaphore), "value": uintptr(e.value)}
}

func (e *event) Free() {
	e.timeline.gpu.DestroyStopwatch(e.stopwatch)
	e.timeline.release()
}
