package compose

import "github.com/weft/weft/graph"

// Slide says how a filter or a pooling window moves along one spatial axis.
type Slide struct{ Stride, Dilation, Before, After int }

// LongestStep bounds the settings of a window, which keeps their products from overflowing.
const LongestStep = 1 << 24

// Span returns the distance that so many taps cover.
func (s Slide) Span(taps int) int { return (taps-1)*s.Dilation + 1 }

// Shortfall returns what must be added to n to reach a multiple of step.
func Shortfall(n, step int) int { return (step - n%step) % step }

// Correlate slides filters [KH, KW, C/groups, O] over a channels-last image.
func Correlate(image, filters *graph.Node, slides [2]Slide, groups int) *graph.Node {
	window := graph.Window{Groups: groups}
	for i, s := range slides {
		window.Stride[i], window.Dilation[i], window.Before[i], window.After[i] = s.Stride, s.Dilation, s.Before, s.After
	}
	return graph.Conv(image, filters, window)
}
