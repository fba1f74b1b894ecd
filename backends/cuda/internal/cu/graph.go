package cu

import (
	"errors"
	"unsafe"
)

// The plain symbols take the first version of CUDA_KERNEL_NODE_PARAMS, which every driver knows.
var (
	cuGraphCreate                  = declare("cuGraphCreate")
	cuGraphAddKernelNode           = declare("cuGraphAddKernelNode")
	cuGraphAddDependencies         = declareOptional("cuGraphAddDependencies_v2") // from CUDA 12.3
	cuGraphInstantiate             = declareOptional("cuGraphInstantiateWithFlags")
	cuGraphExecKernelNodeSetParams = declare("cuGraphExecKernelNodeSetParams")
	cuGraphLaunch                  = declare("cuGraphLaunch")
	cuGraphExecDestroy             = declare("cuGraphExecDestroy")
	cuGraphDestroy                 = declare("cuGraphDestroy")
)

// kernelNode is a CUDA_KERNEL_NODE_PARAMS_v1.
type kernelNode struct {
	function      Function
	shape         launchShape
	params, extra uintptr
}

// overlappingEdge is the CUgraphEdgeData by which a kernel starts once the one before allows it: from the
// programmatic port, with the programmatic type.
var overlappingEdge = [8]uint8{0: 1, 2: 1}

// Graph is a chain of launches that is queued as one. Add them, and then Instantiate it. It keeps
// its kernels alive, and is not safe for concurrent use.
type Graph struct {
	graph, executable uintptr
	nodes             []uintptr
	kernels           []*Kernel
	descriptions      []kernelNode
	args              [3]uintptr // so that Update and Launch allocate nothing
}

// NewGraph returns an empty graph.
func NewGraph() (*Graph, error) {
	g := new(Graph)
	if err := cuGraphCreate.call(uintptr(unsafe.Pointer(&g.graph)), 0); err != nil {
		return nil, err
	}
	return g, nil
}

// Add appends a launch of k, with a one-dimensional grid of blocks.
func (g *Graph) Add(k *Kernel, blocks int, params *Params) error {
	description := kernelNode{function: k.function, shape: k.shape(blocks), params: params.list()}
	var node uintptr
	var after []uintptr
	overlaps := len(g.nodes) > 0 && k.Waits && cuGraphAddDependencies.Address != 0
	if n := len(g.nodes); n > 0 && !overlaps {
		after = g.nodes[n-1:]
	}
	err := cuGraphAddKernelNode.call(uintptr(unsafe.Pointer(&node)), g.graph,
		uintptr(unsafe.Pointer(unsafe.SliceData(after))), uintptr(len(after)), uintptr(unsafe.Pointer(&description)))
	if err == nil && overlaps {
		err = cuGraphAddDependencies.call(g.graph, uintptr(unsafe.Pointer(&g.nodes[len(g.nodes)-1])),
			uintptr(unsafe.Pointer(&node)), uintptr(unsafe.Pointer(&overlappingEdge)), 1)
	}
	if err != nil {
		return err
	}
	g.nodes, g.kernels, g.descriptions = append(g.nodes, node), append(g.kernels, k), append(g.descriptions, description)
	return nil
}

// Instantiate makes g ready to launch.
func (g *Graph) Instantiate() error {
	return cuGraphInstantiate.call(uintptr(unsafe.Pointer(&g.executable)), g.graph, 0)
}

// Update replaces the arguments of launch i. What is already queued keeps the old ones.
func (g *Graph) Update(i int, params *Params) error {
	g.descriptions[i].params = params.list()
	g.args = [...]uintptr{g.executable, g.nodes[i], uintptr(unsafe.Pointer(&g.descriptions[i]))}
	return cuGraphExecKernelNodeSetParams.apply(g.args[:])
}

// Launch queues g on s.
func (g *Graph) Launch(s Stream) error {
	g.args[0], g.args[1] = g.executable, uintptr(s)
	return cuGraphLaunch.apply(g.args[:2])
}

// Destroy frees g, once what is queued of it is done.
func (g *Graph) Destroy() (err error) {
	if g.executable != 0 {
		err = cuGraphExecDestroy.call(g.executable)
	}
	return errors.Join(err, cuGraphDestroy.call(g.graph))
}
