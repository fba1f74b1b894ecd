package vulkan

import (
	"fmt"

	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

func (d *device) Queue() driver.Queue { return d.main }

// NewQueue deals out the ports in turn, leaving the first to the device's own queue if there are others.
func (d *device) NewQueue(timed bool) (driver.Queue, error) {
	if timed && d.gpu.Family.ClockBits == 0 {
		return nil, fmt.Errorf("%w: its queues have no timestamps", driver.ErrUnsupported)
	}
	ports := d.ports[min(1, len(d.ports)-1):]
	q, err := d.newQueue(&ports[d.queues.Add(1)%int64(len(ports))], timed)
	if err != nil {
		return nil, err
	}
	return q, nil
}

func (d *device) Native(m driver.Memory) driver.Handles {
	handles := driver.Handles{"VkInstance": vk.Instance(), "VkPhysicalDevice": uintptr(d.gpu.Properties.Handle), "VkDevice": d.gpu.Handle}
	if at, err := d.heap.find(m); err == nil {
		handles["VkBuffer"], handles["VkDeviceMemory"] = uintptr(at.Buffer), uintptr(at.Memory)
		handles["VkDeviceAddress"], handles["offset"] = uintptr(m.Address), uintptr(at.offset)
	}
	return handles
}

func (q *queue) Native() driver.Handles {
	return driver.Handles{"VkQueue": uintptr(q.port.Queue), "queueFamilyIndex": uintptr(q.device.gpu.Family.Index)}
}

func (q *queue) Submit(c driver.Command, after []driver.Event) (_ driver.Event, err error) {
	e := &event{timeline: q.timeline.hold()}
	if q.timed {
		e.stopwatch, err = q.device.gpu.NewStopwatch()
	}
	if err == nil {
		e.value, err = q.submit(func(b *batch) error {
			for _, other := range after {
				other := other.(*event)
				b.waits.Add(other.timeline.semaphore, other.value)
			}
			if q.timed {
				b.Start(e.stopwatch)
				defer b.Stop(e.stopwatch)
			}
			return q.device.record(b, c)
		})
	}
	if err != nil {
		e.Free()
		return nil, err
	}
	return e, nil
}

func (d *device) record(b *batch, c driver.Command) error {
	switch c := c.(type) {
	case driver.Marker:
	case driver.Copy:
		return d.copy(b, c)
	case driver.Invocation:
		return d.launch(new(launcher), b, &c.Call, c.Memory, c.Scalars)
	case driver.Dispatch:
		return c.Kernel.(*kernel).dispatch(b, c)
	case driver.Handover:
		b.Handover(c.Buffer.(*buffer).Allocation, d.gpu.Family.Index, c.Release)
	case driver.Signal:
		points := &b.signals
		if c.Wait {
			points = &b.waits
		}
		points.Add(c.Semaphore.(*semaphore).handle, 0)
	default:
		return fmt.Errorf("%w: a command of type %T", driver.ErrUnsupported, c)
	}
	return nil
}
