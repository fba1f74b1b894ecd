package vulkan

import (
	"context"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ir"
)

const (
	// minRecorded is the fewest launches that are worth recording. Recorded kernels must be compiled
	// a second time, and on an H200 a replay saves about 1 µs a launch, beside 6 µs for the submission.
	minRecorded = 8
	// maxReplays is how many runs of a recording can be in flight.
	maxReplays = 8
)

// recording replays calls from command buffers that never change: each launch's push constants are the
// address of its parameters, which the host rewrites.
type recording struct {
	device *device
	calls  []driver.Call

	mu       sync.Mutex
	programs []*program // indirect ones, from the first run on
	replays  *replays
	poller   vk.Poller
	hazards  hazards
	barriers []bool // of this run
	words    []byte
}

// replays is what a recording has in the driver.
type replays struct {
	pool vk.CommandPool
	list []*replay // the last used at the end
}

// replay is a command buffer with parameters of its own.
type replay struct {
	commands *vk.CommandBuffer
	address  uint64
	params   []byte
	barriers []bool // whether each launch has one before it; nil until it is recorded
	done     uint64 // the timeline's value after its last run
}

// unrecorded is a recording that launches its calls anew in each run.
type unrecorded struct {
	device *device
	calls  []driver.Call
}

func (u unrecorded) Run(ctx context.Context, memory []driver.Memory, scalars []uint64) error {
	return u.device.Run(ctx, u.calls, memory, scalars)
}

func (d *device) Record(calls []driver.Call) driver.Recording {
	calls = slices.DeleteFunc(slices.Clone(calls), func(call driver.Call) bool { return call.Groups == 0 })
	if len(calls) < minRecorded {
		return unrecorded{d, calls}
	}
	r := &recording{device: d, calls: calls, replays: &replays{}}
	d.recordings.add(d, r)
	return r
}

func (r *recording) Run(ctx context.Context, memory []driver.Memory, scalars []uint64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.programs == nil {
		if err := r.compile(); err != nil {
			return err
		}
	}
	r.hazards.reset()
	r.words, r.barriers = r.words[:0], r.barriers[:0]
	for i := range r.calls {
		r.words = appendArgs(r.words, &r.calls[i], memory, scalars)
		r.barriers = append(r.barriers, r.hazards.next(&r.calls[i], memory))
	}
	p, err := r.idleReplay()
	if err != nil {
		return err
	}
	// The barriers change only if buffers overlap as they did not before.
	if !slices.Equal(p.barriers, r.barriers) {
		if err := r.record(p); err != nil {
			return err
		}
	}
	copy(p.params, r.words)
	p.done, err = r.device.main.send(func(b *batch) (*vk.CommandBuffer, error) {
		b.uses = append(b.uses, r)
		return p.commands, nil
	})
	return err
}

// compile finds the indirect program of each call, and builds those that no recording has needed yet.
func (r *recording) compile() error {
	var lacking []*program
	var kernels []*ir.Kernel
	programs := make([]*program, len(r.calls))
	for i := range r.calls {
		p, err := r.device.programOf(&r.calls[i])
		if err != nil {
			return err
		}
		if programs[i] = p; !p.indirect && p.recorded.Load() == nil && !slices.Contains(lacking, p) {
			lacking, kernels = append(lacking, p), append(kernels, p.kernel)
		}
	}
	defer native.KeepSignals()()
	built, err := r.device.indirect.Compile(kernels)
	if err != nil {
		return err
	}
	for i, p := range lacking {
		p.recorded.Store(built[i].(*program))
	}
	for i, p := range programs {
		if !p.indirect {
			programs[i] = p.recorded.Load()
		}
	}
	r.programs = programs
	return nil
}

// idleReplay returns the replay that was used longest ago, or a new one if that is still running.
func (r *recording) idleReplay() (*replay, error) {
	q, list := r.device.main, r.replays.list
	reached, err := q.timeline.reached(&r.poller)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 || list[0].done > reached && len(list) < maxReplays {
		return r.newReplay()
	}
	oldest := list[0]
	r.replays.list = append(slices.Delete(list, 0, 1), oldest)
	if oldest.done > reached {
		err = q.wait(oldest.done)
	}
	return oldest, err
}

func (r *recording) newReplay() (p *replay, err error) {
	d := r.device
	if r.replays.pool == 0 {
		if r.replays.pool, err = d.gpu.NewCommandPool(); err != nil {
			return nil, err
		}
	}
	p = &replay{}
	if p.commands, err = d.gpu.NewCommandBuffer(r.replays.pool); err != nil {
		return nil, err
	}
	if p.address, p.params, err = d.newParams(len(r.words)); err != nil {
		return nil, err
	}
	r.replays.list = append(r.replays.list, p)
	return p, nil
}

func (r *recording) record(p *replay) error {
	p.barriers = nil
	if err := p.commands.Begin(true); err != nil {
		return err
	}
	address := p.address
	for i, call := range r.calls {
		if r.barriers[i] {
			p.commands.Barrier()
		}
		p.commands.Bind(r.programs[i].pipeline)
		p.commands.Push(r.device.layout, binary.LittleEndian.AppendUint64(nil, address))
		p.commands.Dispatch(call.Groups, 1, 1)
		address += 8 * uint64(len(call.Args))
	}
	if err := p.commands.End(); err != nil {
		return err
	}
	p.barriers = slices.Clone(r.barriers)
	return nil
}

// recordings frees a recording's replays when the collector finds it dropped, or else at close. A batch
// keeps its recording until it is done.
type recordings struct {
	mu   sync.Mutex
	live map[*replays]struct{}
}

func (s *recordings) add(d *device, r *recording) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == nil {
		s.live = map[*replays]struct{}{}
	}
	s.live[r.replays] = struct{}{}
	runtime.AddCleanup(r, func(dropped *replays) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if _, ok := s.live[dropped]; ok {
			s.free(d, dropped)
		}
	}, r.replays)
}

func (s *recordings) free(d *device, r *replays) {
	delete(s.live, r)
	d.gpu.DestroyCommandPool(r.pool)
	for _, p := range r.list {
		d.params.Free(p.address)
	}
}

func (s *recordings) close(d *device) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range s.live {
		s.free(d, r)
	}
}
