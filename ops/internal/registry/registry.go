// Package registry is the table of kernels that can be called by name. Package ops and the packages
// beneath it add theirs when they are imported.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

// Kernel is an op that can be called by name.
type Kernel struct {
	Name     string
	Inputs   []string
	Optional int           // how many of the last inputs may be left out
	Variadic bool          // the last input may be repeated
	DTypes   []graph.DType // that the first input may have; nil for any
	Params   []string
	Outputs  []string    // the names of the results, if there may be several
	Build    func(*Call) // is given valid inputs, and no parameter that Params lacks
}

// The usual values of [Kernel.DTypes].
var (
	AllTypes = dtype.All
	Numbers  = slices.DeleteFunc(slices.Clone(dtype.All), func(t graph.DType) bool { return t == dtype.Bool })
	Floats   = slices.DeleteFunc(slices.Clone(dtype.All), func(t graph.DType) bool { return !t.IsFloat() })
)

var (
	mu      sync.RWMutex
	kernels = map[string]Kernel{}
)

// Add registers kernels of the catalogue.
func Add(list ...Kernel) {
	mu.Lock()
	defer mu.Unlock()
	for _, k := range list {
		kernels[k.Name] = k
	}
}

// AddNew registers a kernel unless its name is taken.
func AddNew(k Kernel) error {
	mu.Lock()
	defer mu.Unlock()
	if _, taken := kernels[k.Name]; taken {
		return fmt.Errorf("%w: there is a kernel %q already", graph.ErrArgument, k.Name)
	}
	kernels[k.Name] = k
	return nil
}

// Names returns the names of all kernels, sorted.
func Names() []string {
	mu.RLock()
	defer mu.RUnlock()
	return slices.Sorted(maps.Keys(kernels))
}

// Find returns the named kernel.
func Find(name string) (Kernel, error) {
	mu.RLock()
	k, ok := kernels[name]
	mu.RUnlock()
	if !ok {
		return k, fmt.Errorf("%w: unknown kernel %q; the kernels are %s (a program has those for video and audio "+
			"if it imports ops/video and ops/audio)", graph.ErrArgument, name, list(Names()))
	}
	return k, nil
}

// Run builds the named kernel. None of the nodes that it returns carries an error.
func Run(name string, inputs []*graph.Node, params map[string]any) ([]*graph.Node, error) {
	k, err := Find(name)
	if err != nil {
		return nil, err
	}
	c := Call{Inputs: inputs, params: params, err: k.check(inputs, params)}
	if c.err == nil {
		k.Build(&c)
	}
	if c.err != nil {
		return nil, fmt.Errorf("%s: %w", name, c.err)
	}
	return c.results, nil
}

func (k Kernel) check(inputs []*graph.Node, params map[string]any) error {
	if required := len(k.Inputs) - k.Optional; len(inputs) < required || len(inputs) > len(k.Inputs) && !k.Variadic {
		usage := list(k.Inputs[:required])
		if k.Optional > 0 {
			usage += " and optionally " + list(k.Inputs[required:])
		}
		if k.Variadic {
			usage += " and any number more"
		}
		return fmt.Errorf("%w: the inputs are %s, but got %d", graph.ErrArgument, usage, len(inputs))
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(k.Params, name) {
			return fmt.Errorf("%w: unknown parameter %q; it takes %s", graph.ErrArgument, name, list(k.Params))
		}
	}
	for i, input := range inputs {
		if err := input.Err(); err != nil {
			return fmt.Errorf("input %s: %w", k.Inputs[min(i, len(k.Inputs)-1)], err)
		}
	}
	if len(inputs) == 0 || k.DTypes == nil {
		return nil
	}
	if t := inputs[0].DType(); !slices.Contains(k.DTypes, t) {
		return fmt.Errorf("%w: input %s is %v; it takes %s", graph.ErrDType, k.Inputs[0], t, list(k.DTypes))
	}
	return nil
}

func list[T any](items []T) string {
	if len(items) == 0 {
		return "none"
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, ", ")
}
