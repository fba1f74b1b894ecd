package einsum

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/graph"
)

// label names an axis. It is a letter, or for the axes of an ellipsis their number from its end:
// -1, -2 and so on.
type label int

// ellipsis stands for a run of axes until their number is known.
const ellipsis label = '.'

func (l label) String() string {
	if l < 0 {
		return "an axis of the ellipsis"
	}
	return fmt.Sprintf("%q", rune(l))
}

// subscript is a label where it was written.
type subscript struct {
	label
	at int
}

// subscripts is the part of a spec for one operand, or for the result.
type subscripts struct {
	at   int
	axes []subscript
}

// spec is a parsed einsum.
type spec struct {
	text     string
	operands []subscripts
	result   *subscripts // nil if it is implicit
}

func (s spec) errorf(kind error, at int, format string, args ...any) error {
	return fmt.Errorf("%w: at position %d of %q: %s", kind, at, s.text, fmt.Sprintf(format, args...))
}

func parse(text string) (spec, error) {
	s := spec{text: text, operands: []subscripts{{}}}
	part := &s.operands[0]
	for at := 0; at < len(text); at++ {
		switch c, rest := text[at], text[at:]; {
		case c == ' ':
		case 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
			part.axes = append(part.axes, subscript{label(c), at})
		case strings.HasPrefix(rest, "..."):
			if part.index(ellipsis) >= 0 {
				return s, s.errorf(graph.ErrArgument, at, "a second ellipsis")
			}
			part.axes = append(part.axes, subscript{ellipsis, at})
			at += 2
		case c == ',' && s.result == nil:
			s.operands = append(s.operands, subscripts{at: at + 1})
			part = &s.operands[len(s.operands)-1]
		case strings.HasPrefix(rest, "->") && s.result == nil:
			s.result = &subscripts{at: at + 2}
			part = s.result
			at++
		default:
			return s, s.errorf(graph.ErrArgument, at, "unexpected %q", []rune(rest)[0])
		}
	}
	return s, nil
}

func (p subscripts) index(l label) int {
	return slices.IndexFunc(p.axes, func(s subscript) bool { return s.label == l })
}

// expand returns the subscripts with the ellipsis, if there is one, replaced by n axes.
func (p subscripts) expand(n int) subscripts {
	if i := p.index(ellipsis); i >= 0 {
		run := make([]subscript, n)
		for j := range run {
			run[j] = subscript{label(j - n), p.axes[i].at}
		}
		p.axes = slices.Concat(p.axes[:i], run, p.axes[i+1:])
	}
	return p
}

// bind labels every axis of the operands, and finds the length of every label.
func (s spec) bind(operands []*graph.Node) ([]term, map[label]int, error) {
	if len(operands) != len(s.operands) {
		return nil, nil, fmt.Errorf("%w: %q is for %d operands, not %d", graph.ErrArgument, s.text, len(s.operands), len(operands))
	}
	terms, lengths := make([]term, len(operands)), map[label]int{}
	for i, x := range operands {
		shape, written := x.Shape(), s.operands[i]
		part := written.expand(max(0, len(shape)-len(written.axes)+1))
		if len(part.axes) != len(shape) {
			return nil, nil, s.errorf(graph.ErrShape, part.at, "%d subscripts for the %d axes of operand %d", len(part.axes), len(shape), i)
		}
		terms[i].x = x
		for axis, sub := range part.axes {
			n := shape[axis]
			known, seen := lengths[sub.label]
			if first := part.index(sub.label); first < axis && shape[first] != n {
				return nil, nil, s.errorf(graph.ErrShape, sub.at, "the diagonal %v has the lengths %d and %d", sub.label, shape[first], n)
			}
			switch {
			case !seen || known == 1:
				lengths[sub.label] = n
			case n != known && n != 1:
				return nil, nil, s.errorf(graph.ErrShape, sub.at, "%v has length %d, but had %d", sub.label, n, known)
			}
			terms[i].labels = append(terms[i].labels, sub.label)
		}
	}
	return terms, lengths, nil
}

// output returns the labels of the result, given those of all the operands' axes.
func (s spec) output(all []label) ([]label, error) {
	var implicit []label
	unnamed := 0
	for _, l := range slices.Compact(slices.Sorted(slices.Values(all))) {
		if l < 0 {
			unnamed++
		}
		if l < 0 || !slices.Contains(all[slices.Index(all, l)+1:], l) {
			implicit = append(implicit, l)
		}
	}
	if s.result == nil {
		return implicit, nil
	}
	if unnamed > 0 && s.result.index(ellipsis) < 0 {
		return nil, s.errorf(graph.ErrArgument, s.result.at, "the result needs an ellipsis, since the operands' has %d axes", unnamed)
	}
	var labels []label
	for _, sub := range s.result.expand(unnamed).axes {
		switch {
		case slices.Contains(labels, sub.label):
			return nil, s.errorf(graph.ErrArgument, sub.at, "the result has %v twice", sub.label)
		case !slices.Contains(all, sub.label):
			return nil, s.errorf(graph.ErrArgument, sub.at, "no operand has %v", sub.label)
		}
		labels = append(labels, sub.label)
	}
	return labels, nil
}
