package command

import (
	"cmp"
	"runtime"

	"github.com/weft/weft/internal/driver"
)

// chunkBytes is how much of a blocking transfer is staged at once, while the bus moves the last part.
const chunkBytes = 8 << 20

// Direction says which way a transfer goes.
type Direction bool

// The directions.
const (
	ToDevice Direction = true
	ToHost   Direction = false
)

func onHost(data []byte) driver.Memory { return driver.Memory{Host: data, Size: len(data)} }

// Transfer queues a copy between a buffer and Go memory.
func Transfer(q *Queue, b *Buffer, way Direction, host []byte, r Region, after []*Event) (*Event, error) {
	return submit(q, after, func(j *job) error {
		j.lingers = j.queue.lingers()
		return j.transferRegion(b, way, host, r)
	})
}

// lingers reports whether a copy of Go memory may hold up whoever submits it. The device's own queue
// puts up with that, to stay in order with tensors.
func (q *queue) lingers() bool {
	_, direct := q.site.driver.(driver.GoCopier)
	return direct && !q.site.info.Host && !q.own
}

// touch notes a copy's use of Go memory. A host device makes its copies in order anyway.
func (j *job) touch(way Direction) {
	if !j.queue.site.info.Host {
		j.readsGo, j.writesGo = j.readsGo || way == ToDevice, j.writesGo || way == ToHost
	}
}

// TransferNow copies between Go memory and a buffer from an offset on, after the work that uses it.
func TransferNow(b *Buffer, way Direction, offset int, host []byte) error {
	var size, chunk int
	err := b.with(func(v *view, _ *resource) error {
		size, chunk = v.size(), len(host)
		if _, direct := v.site.driver.(driver.GoCopier); !direct {
			chunk = max(chunkBytes/size, 1) * size
		}
		_, _, _, err := way.run(offset, len(host)/size).resolve(way.sides(v.memory, onHost(host), size))
		return err
	})
	if err != nil {
		return err
	}
	var previous *Event
	for done := 0; err == nil && (done < len(host) || previous == nil); done += chunk {
		part := host[done:min(done+chunk, len(host))]
		var e *Event
		e, err = block(b, func(j *job) error {
			j.patient = previous == nil // the rest follow it in the driver's queue
			if previous != nil {
				j.behind = append(j.behind, previous)
			}
			return j.transferRegion(b, way, part, way.run(offset+done/size, len(part)/size))
		})
		if previous != nil {
			err = cmp.Or(finish(previous, nil), err)
		}
		previous = e
	}
	if previous != nil {
		err = cmp.Or(err, finish(previous, nil))
	}
	return err
}

// run returns the region of n elements, from an offset in the buffer on.
func (way Direction) run(offset, n int) Region {
	if way == ToDevice {
		return Run(offset, 0, n)
	}
	return Run(0, offset, n)
}

func (way Direction) sides(device, host driver.Memory, size int) (to, from driver.Memory, _ int) {
	if way == ToDevice {
		return device, host, size
	}
	return host, device, size
}

func (j *job) transferRegion(b *Buffer, way Direction, host []byte, r Region) error {
	v, err := j.use(b, way == ToDevice)
	if err != nil {
		return err
	}
	c, _, _, err := r.resolve(way.sides(v.memory, onHost(host), v.size()))
	if err != nil || c.Bytes == 0 {
		return err
	}
	return j.transfer(c, way)
}

// transfer adds a copy with Go memory on one side, through staging if the driver cannot reach that.
func (j *job) transfer(c driver.Copy, way Direction) error {
	j.touch(way)
	side := &c.To
	if way == ToDevice {
		side = &c.From
	}
	if _, direct := j.queue.site.driver.(driver.GoCopier); direct {
		j.pinner.Pin(&side.Host[0])
		j.steps = append(j.steps, c)
		return nil
	}
	block, err := j.borrow(c.Bytes*c.Rows*c.Slices, driver.Pinned)
	if err != nil {
		return err
	}
	staging := c
	move := func(side *driver.Box) func() error {
		return func() error {
			return block.mapped(func(data []byte) {
				*side = packed(onHost(data), staging)
				staging.OnHost(runtime.GOMAXPROCS(0))
			})
		}
	}
	if way == ToDevice {
		j.stage = append(j.stage, move(&staging.To))
	} else {
		j.unstage = append(j.unstage, move(&staging.From))
	}
	*side = packed(block.Memory(), c)
	j.steps = append(j.steps, c)
	return nil
}

// Copy queues a copy between buffers of one type.
func Copy(q *Queue, dst, src *Buffer, r Region, after []*Event) (*Event, error) {
	return submit(q, after, func(j *job) error {
		to, err := j.use(dst, true)
		if err != nil {
			return err
		}
		from, err := j.use(src, false)
		if err != nil {
			return err
		}
		if to.elem != from.elem {
			return badArgument("a copy from a buffer of %v to one of %v", from.elem, to.elem)
		}
		c, toStart, fromStart, err := r.resolve(to.memory, from.memory, to.size())
		if err != nil || c.Bytes == 0 {
			return err
		}
		if to.buffer == from.buffer && toStart < fromStart+c.From.Size && fromStart < toStart+c.To.Size {
			return badArgument("the source and the destination overlap")
		}
		j.steps = append(j.steps, c)
		return nil
	})
}
