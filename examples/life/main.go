// Life plays Conway's Game of Life with a network of two convolutions. Its 44 weights are written
// out below, so it needs no download, but they load by name as those of a file would.
//
//	go run ./examples/life -steps 8
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/weft/weft/backends"
	_ "github.com/weft/weft/backends/all" // the GPUs; the CPU needs no import
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// life turns boards, [batch, 1, height, width], into the next generation's.
type life struct {
	Count, Rule nn.Conv2D[float32]
}

func (m *life) Forward(x tensor.Tensor[float32]) tensor.Tensor[float32] {
	return m.Rule.Forward(ops.Relu(m.Count.Forward(x)))
}

// A cell lives on, or is born, if its neighbours and half of itself add up to 2.5, 3 or 3.5. Four
// ramps of that sum make a plateau there.
var weights = map[string]tensor.Any{
	"count.weight": tensor.From([]float32{1, 1, 1, 1, 0.5, 1, 1, 1, 1}, 3, 3).Broadcast(4, 1, 3, 3),
	"count.bias":   tensor.From([]float32{-2, -2.5, -3.5, -4}),
	"rule.weight":  tensor.From([]float32{2, -2, -2, 2}, 1, 4, 1, 1),
}

const size = 8 // of the board

func main() {
	device := flag.String("device", "auto", "cpu, auto, or a device that \"weft devices\" lists")
	steps := flag.Uint("steps", 4, "how many generations to play")
	flag.Parse()
	if err := run(os.Stdout, *device, *steps); err != nil {
		log.New(os.Stderr, "life: ", 0).Fatal(err)
	}
}

func run(out io.Writer, device string, steps uint) error {
	dev, err := backends.Open(device)
	if err != nil {
		return err
	}
	defer dev.Close()
	model := &life{
		Count: nn.NewConv2D[float32](1, 4, 3, ops.Padding(1)),
		Rule:  nn.NewConv2D[float32](4, 1, 1, nn.NoBias),
	}
	if err := nn.Load(model, weights); err != nil {
		return err
	}
	if err := nn.Move(model, dev); err != nil {
		return err
	}
	step := tensor.Compile(model.Forward)

	glider := tensor.From([]float32{0, 1, 0, 0, 0, 1, 1, 1, 1}, 3, 3)
	board := ops.Pad(glider, 0, size-3, ops.Axes(0, 1)).Reshape(1, 1, size, size).To(dev)
	for range steps {
		board = step(board)
	}
	cells, err := board.Data()
	for row := range slices.Chunk(cells, size) {
		for _, cell := range row {
			fmt.Fprint(out, map[bool]string{false: ".", true: "#"}[cell > 0.5])
		}
		fmt.Fprintln(out)
	}
	return err
}
