// Sharing has Vulkan and OpenCL work on one buffer, which never leaves the card.
//
//	go run ./examples/sharing
//
// Vulkan fills the buffer, an OpenCL kernel squares it, and Vulkan sums it. A semaphore each way orders
// the two on the card. Both drivers must reach the same card, and share by file descriptor.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weft/weft/backends"
	_ "github.com/weft/weft/backends/opencl"
	_ "github.com/weft/weft/backends/vulkan"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

const (
	count   = 1024
	threads = 64
	source  = `kernel void square(global int *x) { size_t i = get_global_id(0); x[i] *= x[i]; }`
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "sharing:", err)
		os.Exit(1)
	}
}

// side is one API's view of what the two share.
type side struct {
	dev              *backends.Device
	buffer           *backends.Buffer[int32]
	theirs, finished *backends.Semaphore // the other side's work has ended; this side's has
}

// giveUp hands the buffer to the other side, after the work so far.
func (s side) giveUp() error {
	if _, err := s.dev.Queue().Release(s.buffer); err != nil {
		return err
	}
	_, err := s.dev.Queue().Signal(s.finished)
	return err
}

// take has later work wait until the other side has given the buffer up.
func (s side) take() error {
	if _, err := s.dev.Queue().Await(s.theirs); err != nil {
		return err
	}
	_, err := s.dev.Queue().Acquire(s.buffer)
	return err
}

func run(ctx context.Context, out io.Writer) error {
	platforms, missing := backends.Platforms()
	exporter, importer, err := findCard(platforms)
	if err != nil {
		return errors.Join(err, missing)
	}
	var vulkan, opencl side
	if vulkan.dev, err = backends.Open(exporter.ID); err != nil {
		return err
	}
	defer vulkan.dev.Close() // and with it all that is made on it
	if opencl.dev, err = backends.Open(importer.ID); err != nil {
		return err
	}
	defer opencl.dev.Close()
	fmt.Fprintf(out, "%s and %s are both %s, with the UUID %v\n", exporter.ID, importer.ID, exporter.Name, exporter.UUID)
	if err := connect(&vulkan, &opencl); err != nil {
		return err
	}

	if _, err := tensor.Arange[int32](0, count, 1).IntoBuffer(vulkan.buffer); err != nil {
		return err
	}
	for _, step := range []func() error{vulkan.giveUp, opencl.take, opencl.square, opencl.giveUp, vulkan.take} {
		if err := step(); err != nil {
			return err
		}
	}
	sum, err := ops.Sum(tensor.FromBuffer(vulkan.buffer)).Item()
	if err := errors.Join(err, opencl.dev.Queue().Wait(ctx), vulkan.dev.Queue().Wait(ctx)); err != nil {
		return err
	}
	fmt.Fprintf(out, "The squares of 0 to %d sum to %d\n", count-1, sum)
	return nil
}

func (s side) square() error {
	module, err := s.dev.Build(backends.OpenCLC, []byte(source))
	if err != nil {
		return err
	}
	kernel, err := module.Kernel("square")
	if err != nil {
		return err
	}
	_, err = kernel.Launch(s.dev.Queue(), backends.Grid{Groups: []int{count / threads}, Threads: []int{threads}}, s.buffer)
	return err
}
