package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
)

type queue struct {
	device *device
	handle cl.Queue
	pair   cl.Mem // if set, two bytes whose copy stands for a marker, to which NVIDIA's driver gives no times
}

func (d *device) Queue() driver.Queue { return queue{device: d, handle: d.work} }

func (d *device) NewQueue(timed bool) (driver.Queue, error) {
	handle, err := d.context.NewQueue(d.properties.Device, timed)
	if err != nil {
		return nil, err
	}
	q := queue{device: d, handle: handle}
	if timed && d.properties.VendorID == nvidia {
		if q.pair, err = d.allocate(2); err != nil {
			return nil, errors.Join(err, handle.Release())
		}
	}
	return q, nil
}

func (d *device) CopiesGoMemory() {}

// Submit flushes the queue, which OpenCL also demands before another queue waits for the event.
func (q queue) Submit(c driver.Command, after []driver.Event) (driver.Event, error) {
	e := &event{polls: q.device.properties.VendorID == nvidia}
	order := cl.Order{Done: &e.handle}
	for _, earlier := range after {
		order.After = append(order.After, earlier.(*event).handle)
	}
	if err := q.enqueue(c, order); err != nil {
		return nil, err
	}
	if err := q.handle.Flush(); err != nil {
		// With no event, the caller will let go of what the command names.
		return nil, errors.Join(err, q.handle.Finish(), e.handle.Release())
	}
	return e, nil
}

func (q queue) enqueue(c driver.Command, order cl.Order) error {
	switch c := c.(type) {
	case driver.Marker:
		if q.pair != 0 {
			return q.handle.Copy(cl.Box{Mem: q.pair}, cl.Box{Mem: q.pair, Offset: 1}, cl.Row(1), order)
		}
		return q.handle.Mark(order)
	case driver.Copy:
		return q.copy(c, order)
	case driver.Invocation:
		if c.Call.Groups == 0 {
			return q.handle.Mark(order)
		}
		q.device.launcher.Lock()
		defer q.device.launcher.Unlock()
		return q.device.launch(q.handle, order, &c.Call, c.Memory, c.Scalars)
	case driver.Dispatch:
		return c.Kernel.(*kernel).dispatch(q.handle, c, order)
	case driver.ImageCopy:
		return q.handle.CopyImage(cl.Mem(c.Image.(image)), [2]int{c.X, c.Y}, [2]int{c.Width, c.Height}, c.Host, c.ToImage, order)
	case driver.Handover:
		return q.device.external.Handover(q.handle, c.Buffer.(*buffer).mem, c.Release, order)
	case driver.Signal:
		return q.device.external.Signal(q.handle, handleOf(c.Semaphore), c.Wait, order)
	}
	return fmt.Errorf("%w: the command %T", driver.ErrUnsupported, c)
}

func (q queue) copy(c driver.Copy, order cl.Order) error {
	to, from, region := q.box(c.To), q.box(c.From), cl.Region{c.Bytes, c.Rows, c.Slices}
	samePitches := to.RowPitch == from.RowPitch && to.SlicePitch == from.SlicePitch
	if to.Mem != from.Mem || samePitches || to.Dense(region) && from.Dense(region) {
		return q.handle.Copy(to, from, region, order)
	}
	// OpenCL cannot change pitches within a buffer, so the box goes by way of another.
	spare, err := q.device.context.NewBuffer(c.Bytes * c.Rows * c.Slices)
	if err != nil {
		return err
	}
	between := cl.Box{Mem: spare, RowPitch: c.Bytes, SlicePitch: c.Bytes * c.Rows}
	if err = q.handle.Copy(between, from, region, cl.Order{After: order.After}); err == nil {
		err = q.handle.Copy(to, between, region, cl.Order{Done: order.Done})
	}
	return cmp.Or(err, spare.Release())
}

func (q queue) box(b driver.Box) cl.Box {
	box := cl.Box{Host: b.Host}
	if b.Host == nil {
		box = q.device.addresses.box(b.Address)
	}
	box.RowPitch, box.SlicePitch = b.RowPitch, b.SlicePitch
	return box
}

func (q queue) Native() driver.Handles { return driver.Handles{"cl_command_queue": uintptr(q.handle)} }

func (q queue) Close() (err error) {
	if q.pair != 0 {
		err = q.pair.Release()
	}
	return errors.Join(err, q.handle.Release())
}

// An event that polls does so without a pause for spinTime, and then at pauses of up to longestPause.
const (
	spinTime     = 100 * time.Microsecond
	longestPause = time.Millisecond
)

type event struct {
	handle cl.Event
	polls  bool // the driver's own wait would keep a core busy, as NVIDIA's does
}

func (e *event) Wait() error {
	for start := time.Now(); e.polls && e.handle.Pending(); {
		if waited := time.Since(start); waited > spinTime {
			time.Sleep(min(waited/8, longestPause))
		}
	}
	return e.handle.Wait()
}

func (e *event) Times() (start, end time.Duration, err error) { return e.handle.Times() }

func (e *event) Native() driver.Handles { return driver.Handles{"cl_event": uintptr(e.handle)} }

func (e *event) Free() { _ = e.handle.Release() } // it fails only for a handle that is not one
