package command

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
)

// Operand is a buffer for a parameter whose use is known. The zero Operand stands for any other parameter.
type Operand struct {
	Name    string
	Buffer  *Buffer
	Written bool
}

// Work is launches of kernels that Weft has compiled. Their buffers are numbered: the operands, a flag,
// and then the scratch.
type Work struct {
	Calls   []driver.Call
	Scalars []uint64
	Scratch []*fusion.Buffer
	// Fault, if set, asks for the flag. That starts as 0, and if it ends otherwise the command fails.
	Fault func(flag uint32) error
}

// Invoke queues the work that prepare returns. That is told, for each operand, the first with the same memory.
func Invoke(q *Queue, operands []Operand, after []*Event, prepare func(d *device.Device, first []int) (Work, error)) (*Event, error) {
	return submit(q, after, func(j *job) error {
		memory, first, err := j.useOperands(operands)
		if err != nil {
			return err
		}
		work, err := prepare(j.queue.site.device, first)
		if err != nil || len(work.Calls) == 0 {
			return err
		}
		var flag driver.Memory
		if work.Fault != nil {
			if flag, err = j.borrowFlag(); err != nil {
				return err
			}
		}
		memory = append(memory, flag)
		for _, buffer := range work.Scratch {
			m, err := j.spare(buffer.Len * buffer.DType.Size())
			if err != nil {
				return err
			}
			memory = append(memory, m)
		}
		for _, call := range work.Calls {
			j.main, j.steps = len(j.steps), append(j.steps, driver.Invocation{Call: call, Memory: memory, Scalars: work.Scalars})
		}
		if work.Fault != nil {
			return j.checkFlag(flag, work.Fault)
		}
		return nil
	})
}

func (j *job) useOperands(operands []Operand) (memory []driver.Memory, first []int, err error) {
	memory, first = make([]driver.Memory, len(operands), len(operands)+1), make([]int, len(operands))
	views := make([]*view, len(operands))
	for i, o := range operands {
		if first[i] = i; o == (Operand{}) {
			continue
		}
		v, err := j.use(o.Buffer, o.Written)
		if err != nil {
			return nil, nil, fmt.Errorf("argument %s: %w", o.Name, err)
		}
		views[i], memory[i] = v, v.memory
		first[i] = slices.IndexFunc(views, func(w *view) bool { return w != nil && w.buffer == v.buffer && w.size() == v.size() })
		if v.memory.Size == 0 { // a kernel needs an address all the same
			if memory[i], err = j.spare(0); err != nil {
				return nil, nil, err
			}
		}
	}
	return memory, first, nil
}

// spare returns device memory of at least so many bytes, and at least one element, until the job is done.
func (j *job) spare(bytes int) (driver.Memory, error) {
	block, err := j.borrow(max(bytes, 8), driver.OnDevice)
	if err != nil {
		return driver.Memory{}, err
	}
	return block.Memory(), nil
}

const flagBytes = 4

// borrowFlag returns a uint32 that is 0 when the job's next step starts.
func (j *job) borrowFlag() (driver.Memory, error) {
	s := j.queue.site
	if s.info.Host {
		return onHost(dtype.Bytes(make([]uint32, 1))), nil
	}
	if block := s.flags.get(leastScratch, driver.OnDevice); block != nil {
		j.blocks, j.flag = append(j.blocks, block), block
		return block.Memory().Slice(0, flagBytes), nil
	}
	block, err := j.borrow(flagBytes, driver.OnDevice)
	if err != nil {
		return driver.Memory{}, err
	}
	j.flag = block
	flag := block.Memory().Slice(0, flagBytes)
	return flag, j.transfer(whole(flag, onHost(make([]byte, flagBytes))), ToDevice)
}

// checkFlag has the job fail if its steps so far set the flag. One that stays 0 is kept for the next job.
func (j *job) checkFlag(flag driver.Memory, fault func(uint32) error) error {
	value := flag.Host
	if j.flag != nil {
		value = dtype.Bytes(make([]uint32, 1))
		if err := j.transfer(whole(onHost(value), flag), ToHost); err != nil {
			return err
		}
		j.readsGo, j.writesGo = false, false // no other command knows of that memory, so none need wait for it
	}
	j.unstage = append(j.unstage, func() error {
		if set := dtype.Slice[uint32](value)[0]; set != 0 {
			return fault(set)
		}
		if j.flag != nil && j.queue.site.flags.put(j.flag) {
			j.blocks = slices.DeleteFunc(j.blocks, func(block *scratchBlock) bool { return block == j.flag })
		}
		return nil
	})
	return nil
}
