package cuda

import (
	"fmt"
	"sync"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/internal/driver"
)

// commandQueue is a stream that takes a program's own commands.
//
// On the device's stream they fall between launches that overlap, and are in order all the same: only
// Weft's own kernels ask to start early, and each of those first waits for the kernel before it to end.
type commandQueue struct {
	queue
	device *device
	timed  bool

	mu       sync.Mutex // keeps a command together with its waits and events
	launcher *cu.Launcher
}

func (d *device) newCommandQueue(stream cu.Stream, timed bool) *commandQueue {
	return &commandQueue{queue: queue{d.context, stream}, device: d, timed: timed, launcher: cu.NewLauncher()}
}

func (d *device) Queue() driver.Queue { return d.commands }

func (d *device) NewQueue(timed bool) (driver.Queue, error) {
	stream, err := within(d.queue, cu.NewStream)
	if err != nil {
		return nil, err
	}
	return d.newCommandQueue(stream, timed), nil
}

func (d *device) Native(m driver.Memory) driver.Handles {
	handles := driver.Handles{"CUdevice": uintptr(d.context.Device()), "CUcontext": d.context.Handle()}
	if m.Address != 0 {
		handles["CUdeviceptr"] = uintptr(m.Address)
	}
	return handles
}

func (q *commandQueue) Native() driver.Handles { return driver.Handles{"CUstream": uintptr(q.stream)} }

func (q *commandQueue) Close() error { return q.do(q.stream.Destroy) }

func (q *commandQueue) Submit(c driver.Command, after []driver.Event) (driver.Event, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := &event{device: q.device}
	if err := q.do(func() error { return q.submit(c, after, e) }); err != nil {
		e.Free()
		return nil, err
	}
	return e, nil
}

func (q *commandQueue) submit(c driver.Command, after []driver.Event, e *event) error {
	if err := e.create(q.timed); err != nil {
		return err
	}
	for _, other := range after {
		if err := q.stream.Await(other.(*event).end); err != nil {
			return err
		}
	}
	if q.timed {
		if err := q.stream.Record(e.start); err != nil {
			return err
		}
	}
	if err := q.enqueue(c); err != nil {
		return err
	}
	defer q.stream.Flush()
	return q.stream.Record(e.end)
}

func (q *commandQueue) enqueue(c driver.Command) error {
	switch c := c.(type) {
	case driver.Marker, driver.Handover: // shared memory has no owner in CUDA
		return nil
	case driver.Copy:
		if cu.IsPinned(c.To.Address) && cu.IsPinned(c.From.Address) {
			return q.device.copier.copy(q.launcher, q.stream, c)
		}
		return q.copy(c)
	case driver.Invocation:
		return launch(q.launcher, q.stream, &c.Call, c.Memory, c.Scalars)
	case driver.Dispatch:
		return c.Kernel.(*kernel).dispatch(q.launcher, q.stream, c)
	case driver.Signal:
		return q.stream.Signal(c.Semaphore.(semaphore).handle, c.Wait)
	}
	return fmt.Errorf("%w: a %T", driver.ErrUnsupported, c)
}
