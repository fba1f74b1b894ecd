package registry

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/weft/weft/graph"
)

// Call is one call of a kernel. It keeps the first mistake, and a parameter that is absent or
// malformed reads as its fallback, so [Kernel.Build] needs no error handling.
type Call struct {
	Inputs []*graph.Node

	params  map[string]any
	results []*graph.Node
	err     error
}

// Return sets the kernel's results.
func (c *Call) Return(results ...*graph.Node) {
	c.results = results
	if bad := graph.Failed(results...); bad != nil {
		c.fail(bad.Err())
	}
}

// Require makes it a mistake to leave a parameter out.
func (c *Call) Require(name string) {
	if _, ok := c.params[name]; !ok {
		c.fail(fmt.Errorf("%w: the parameter %q is required", graph.ErrArgument, name))
	}
}

// Int returns an integer parameter. A float will do if it is whole, since JSON has no other kind.
func (c *Call) Int(name string, fallback int) int {
	return param(c, name, "an integer", toInt, fallback)
}

// Ints returns a list of integers, given as a slice, as one integer, or as text such as "0,2".
func (c *Call) Ints(name string, fallback ...int) []int {
	return param(c, name, "a list of integers, such as 0,2", toInts, fallback)
}

// Float returns a numeric parameter.
func (c *Call) Float(name string, fallback float64) float64 {
	return param(c, name, "a number", toFloat, fallback)
}

// Bool returns a parameter that is true or false.
func (c *Call) Bool(name string, fallback bool) bool {
	return param(c, name, "true or false", toBool, fallback)
}

func (c *Call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func param[T any](c *Call, name, want string, convert func(reflect.Value) (T, bool), fallback T) T {
	given, ok := c.params[name]
	if !ok {
		return fallback
	}
	value, ok := convert(reflect.ValueOf(given))
	if !ok {
		c.fail(fmt.Errorf("%w: the parameter %q must be %s, not %#v", graph.ErrArgument, name, want, given))
		return fallback
	}
	return value
}

func toInt(v reflect.Value) (int, bool) {
	var text string
	switch {
	case v.CanInt():
		text = strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		text = strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		text = strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case v.Kind() == reflect.String:
		text = strings.TrimSpace(v.String())
	}
	i, err := strconv.Atoi(text) // refuses fractions and overflow alike
	return i, err == nil
}

func toInts(v reflect.Value) ([]int, bool) {
	if v.Kind() == reflect.String {
		if v.Len() == 0 {
			return nil, true
		}
		v = reflect.ValueOf(strings.Split(v.String(), ","))
	}
	if v.Kind() != reflect.Slice && v.Kind() != reflect.Array {
		i, ok := toInt(v)
		return []int{i}, ok
	}
	ints := make([]int, v.Len())
	for i := range ints {
		var ok bool
		if ints[i], ok = toInt(reflect.ValueOf(v.Index(i).Interface())); !ok {
			return nil, false
		}
	}
	return ints, true
}

func toFloat(v reflect.Value) (float64, bool) {
	switch {
	case v.CanFloat():
		return v.Float(), true
	case v.Kind() == reflect.String:
		f, err := strconv.ParseFloat(strings.TrimSpace(v.String()), 64)
		return f, err == nil
	}
	i, ok := toInt(v)
	return float64(i), ok
}

func toBool(v reflect.Value) (value, ok bool) {
	switch v.Kind() {
	case reflect.Bool:
		return v.Bool(), true
	case reflect.String:
		b, err := strconv.ParseBool(v.String())
		return b, err == nil
	default:
		i, ok := toInt(v)
		return i == 1, ok && (i == 0 || i == 1)
	}
}
