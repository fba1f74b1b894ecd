package cuda

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/backends/cuda/internal/replay"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/driver"
)

// recording replays calls as a CUDA graph. The device's launching lock guards it.
type recording struct {
	device *device
	calls  []driver.Call
	set    *replay.Set // nil once the driver has refused a graph
	graphs *graphs
}

// graphs is what a recording has in the driver, by the set's numbers. The device holds it until
// it is destroyed, which keeps the kernels' modules loaded.
type graphs []*cu.Graph

func (d *device) Record(calls []driver.Call) driver.Recording {
	calls = slices.DeleteFunc(slices.Clone(calls), func(call driver.Call) bool { return call.Groups == 0 })
	r := &recording{device: d, calls: calls, set: replay.NewSet(calls), graphs: new(graphs)}
	d.launching.Lock()
	defer d.launching.Unlock()
	d.recorded[r.graphs] = struct{}{}
	// The lock may be held for long, and other cleanups free memory.
	runtime.AddCleanup(r, func(g *graphs) { go d.drop(g) }, r.graphs)
	return r
}

func (r *recording) Run(ctx context.Context, memory []driver.Memory, scalars []uint64) error {
	d := r.device
	d.launching.Lock()
	defer d.launching.Unlock()
	return d.do(func() error {
		if r.set != nil {
			graph, err := r.prepare(memory, scalars)
			if err == nil {
				return graph.Launch(d.stream)
			}
			// A graph is only a short cut. If the fault is in the calls, launching them reports it.
			if r.set = nil; debug.On(debug.Plan) {
				debug.Printf("a plan cannot be replayed as a graph: %v\n", err)
			}
		}
		return d.launchAll(ctx, r.calls, memory, scalars)
	})
}

// prepare returns a graph that has the given arguments.
func (r *recording) prepare(memory []driver.Memory, scalars []uint64) (*cu.Graph, error) {
	number, stale := r.set.Choose(memory, scalars)
	if number == len(*r.graphs) {
		return r.instantiate(memory, scalars)
	}
	graph, params := (*r.graphs)[number], &r.device.launcher.Params
	for _, i := range stale {
		if err := fillParams(params, &r.calls[i], memory, scalars); err != nil {
			return nil, err
		}
		if err := graph.Update(i, params); err != nil {
			return nil, err
		}
	}
	return graph, nil
}

func (r *recording) instantiate(memory []driver.Memory, scalars []uint64) (*cu.Graph, error) {
	graph, err := cu.NewGraph()
	if err != nil {
		return nil, err
	}
	*r.graphs = append(*r.graphs, graph)
	for i := range r.calls {
		program, err := bind(r.device.launcher, &r.calls[i], memory, scalars)
		if err != nil {
			return nil, err
		}
		if err := graph.Add(program, r.calls[i].Groups, &r.device.launcher.Params); err != nil {
			return nil, err
		}
	}
	return graph, graph.Instantiate()
}

// drop destroys the graphs of a recording that has been collected, unless Close has done so.
func (d *device) drop(g *graphs) {
	d.launching.Lock()
	defer d.launching.Unlock()
	if _, ok := d.recorded[g]; ok {
		_ = d.destroy(g) // a context that has failed says so to its next user
	}
}

func (d *device) destroyGraphs() (err error) {
	d.launching.Lock()
	defer d.launching.Unlock()
	for g := range d.recorded {
		err = cmp.Or(err, d.destroy(g))
	}
	return err
}

func (d *device) destroy(g *graphs) error {
	delete(d.recorded, g)
	return d.do(func() (err error) {
		for _, graph := range *g {
			err = errors.Join(err, graph.Destroy())
		}
		return err
	})
}
