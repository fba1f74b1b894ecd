// Package protocol is what the benchmark says to the programs that time its peers.
//
// A peer program takes the flags --device, --threads and --peers. It reads one [Request] a line on
// its standard input and answers each with one [Reply] a line, until the input ends. It is idle
// by the time it answers, so that it takes nothing from whoever is timed next.
package protocol

// Workload defines one piece of work for every side. Its result is dense and row-major.
type Workload struct {
	Name   string  `json:"name"`
	Kind   string  `json:"kind"`   // the formula or the model, which each side knows by this name
	DType  string  `json:"dtype"`  // of the inputs
	Inputs []Input `json:"inputs"` // none for a model, whose files hold them

	Axis     int    `json:"axis"`    // of a reduction
	Stride   int    `json:"stride"`  // of a convolution, as are the next three
	Padding  [2]int `json:"padding"` // rows and columns
	Dilation int    `json:"dilation"`
	Groups   int    `json:"groups"`
	Causal   bool   `json:"causal"` // of attention
	ONNX     bool   `json:"onnx"`   // of a model: Weft imports its export. The peers do the same either way
}

// Input is a random operand: normal if it is a float, and uniform if it is an integer.
type Input struct {
	Shape      []int   `json:"shape"` // in memory
	Deviation  float64 `json:"deviation"`
	Weight     bool    `json:"weight"`     // a constant, which may be packed beforehand
	Transposed bool    `json:"transposed"` // the formula sees its last two axes swapped
}

// Size returns the number of elements.
func (in Input) Size() int {
	size := 1
	for _, n := range in.Shape {
		size *= n
	}
	return size
}

// What a request can ask for.
const (
	Prepare = "prepare" // do for Workloads what can be done ahead, and give About
	Load    = "load"    // make Workloads[0] ready to run, and give Ready and Failed
	Time    = "time"    // run Batches batches of Calls calls in Peer, and give Seconds
	Limits  = "limits"  // give the Limits of a GPU
)

// Request asks a peer program to do one thing.
type Request struct {
	Do        string     `json:"do"`
	Workloads []Workload `json:"workloads,omitempty"`
	Peer      string     `json:"peer,omitempty"`
	Calls     int        `json:"calls,omitempty"`
	Batches   int        `json:"batches,omitempty"`
}

// Reply answers a request.
type Reply struct {
	Error   string             `json:"error,omitempty"`
	About   string             `json:"about,omitempty"`   // versions and settings
	Ready   []string           `json:"ready,omitempty"`   // the peers that can run the workload
	Failed  map[string]string  `json:"failed,omitempty"`  // those that should have, and why not
	Seconds []float64          `json:"seconds,omitempty"` // of each batch
	Limits  map[string]float64 `json:"limits,omitempty"`  // a second: "bytes" copied, and operations by dtype
}
