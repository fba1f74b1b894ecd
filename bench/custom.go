package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/bench/internal/matmul"
	"github.com/weft/weft/ops/custom"
)

// blockSide is the threads along each side of a block of the custom products.
const blockSide = 16

// customMatMul times the products that are written in Go, and on CUDA the same in CUDA C++. On other devices,
// some of which are processors, they are smaller.
func customMatMul(dev *backends.Device) ([]figure, error) {
	if !dev.Info().Capabilities.Has(backends.PTX) {
		return customProducts(dev, 512, nil, "")
	}
	module, compiler, err := buildCUDA(dev)
	if err != nil {
		fmt.Fprintln(os.Stderr, "custom_matmul leaves out CUDA C++:", err)
	} else {
		defer module.Close()
	}
	return customProducts(dev, 2048, module, compiler)
}

// buildCUDA compiles the products with nvcc if that is on the PATH and the driver takes its PTX, or else with NVRTC.
func buildCUDA(dev *backends.Device) (module *backends.Module, compiler string, err error) {
	define := fmt.Sprint("-DSIDE=", blockSide)
	code, err := nvcc(matmul.CUDA, "-O3", "-arch=native", define)
	if err != nil { // an nvcc that is older than the GPU does not know it
		code, err = nvcc(matmul.CUDA, "-O3", define)
	}
	if err == nil {
		if module, err = dev.Build(backends.PTX, code); err == nil {
			return module, "nvcc", nil
		}
	}
	module, errNVRTC := dev.Build(backends.CUDAC, []byte(matmul.CUDA), backends.Flags(define))
	if errNVRTC != nil {
		return nil, "", errors.Join(err, errNVRTC)
	}
	return module, "nvrtc", nil
}

// nvcc returns the PTX of some CUDA C++.
func nvcc(source string, flags ...string) ([]byte, error) {
	folder, err := os.MkdirTemp("", "weft-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	in, out := filepath.Join(folder, "kernels.cu"), filepath.Join(folder, "kernels.ptx")
	if err := os.WriteFile(in, []byte(source), 0o600); err != nil {
		return nil, err
	}
	if log, err := exec.CommandContext(context.Background(), "nvcc", append(flags, "-ptx", "-o", out, in)...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("nvcc: %w\n%s", err, log)
	}
	return os.ReadFile(out)
}

// squares are the n×n matrices of a product, on a device and on the host.
type squares struct {
	n           int
	c, a, b     *backends.Buffer[float32]
	left, right []float32
}

// customProducts times both products of n×n matrices, beside those in rival unless it is nil.
func customProducts(dev *backends.Device, n int, rival *backends.Module, compiler string) (figures []figure, err error) {
	s, random := squares{n: n, left: make([]float32, n*n), right: make([]float32, n*n)}, rand.New(rand.NewPCG(1, 2))
	for i := range s.left {
		s.left[i], s.right[i] = 2*random.Float32()-1, 2*random.Float32()-1
	}
	for _, buffer := range []**backends.Buffer[float32]{&s.c, &s.a, &s.b} {
		if *buffer, err = backends.NewBuffer[float32](dev, n*n); err != nil {
			return nil, err
		}
		defer (*buffer).Close()
	}
	if err := errors.Join(s.a.Write(0, s.left), s.b.Write(0, s.right)); err != nil {
		return nil, err
	}

	blocks, q := (n+blockSide-1)/blockSide, dev.Queue()
	grid := backends.Grid{Groups: []int{blocks, blocks}, Threads: []int{blockSide, blockSide}}
	for _, name := range []string{"naive", "tiled"} {
		inGo := func(options ...custom.Option) launcher {
			return func() (*backends.Event, error) {
				if name == "naive" {
					return matmul.NaiveKernel.Launch(q, grid, s.c, s.a, s.b, n, n, n, options...)
				}
				return matmul.TiledKernel.Launch(q, grid, s.c, s.a, s.b, n, n, n, blockSide, options...)
			}
		}
		sides := []*contender{s.contender("unchecked", inGo(custom.Unchecked)), s.contender("checked", inGo())}
		if rival != nil {
			kernel, err := rival.Kernel(name)
			if err != nil {
				return nil, err
			}
			sides = append(sides, s.contender(compiler, func() (*backends.Event, error) {
				return kernel.Launch(q, grid, s.c, s.a, s.b, int32(n), int32(n), int32(n))
			}))
		}
		if !slices.ContainsFunc(sides, func(c *contender) bool { return c.err != nil }) {
			race(sides, 3, 25*time.Millisecond)
		}
		for _, c := range sides {
			if c.err != nil {
				return nil, fmt.Errorf("%s/%s: %w", name, c.name, c.err)
			}
			figures = append(figures, figure{name + "/" + c.name, 1e3 * median(c.samples), "ms", 0})
		}
		unchecked := median(sides[0].samples)
		figures = append(figures, figure{name + "/cost_of_checks", median(sides[1].samples) / unchecked, "×", 0})
		if rival != nil {
			figures = append(figures, figure{name + "/time_by_cuda_cs", unchecked / median(sides[2].samples), "×", 1.1})
		}
	}
	return figures, nil
}

type launcher func() (*backends.Event, error)

// contender runs a product once, and has an error if its result is wrong.
func (s squares) contender(name string, launch launcher) *contender {
	var last *backends.Event
	call := func() (err error) {
		last, err = launch()
		return err
	}
	wait := func() error { return last.Wait(context.Background()) }
	c, got := local(name, call, wait), slices.Repeat([]float32{float32(math.NaN())}, s.n*s.n)
	for _, step := range []func() error{
		func() error { return s.c.Write(0, got) }, call, wait, func() error { return s.c.Read(0, got) }, func() error { return s.check(got) },
	} {
		if c.err == nil {
			c.err = step()
		}
	}
	return c
}

// check compares an element of each row and each column with a sum in float64, and the rest with NaN.
func (s squares) check(got []float32) error {
	if i := slices.IndexFunc(got, func(x float32) bool { return math.IsNaN(float64(x)) }); i >= 0 {
		return fmt.Errorf("wrong result: element %d is NaN, or was not written", i)
	}
	for row, column := range rand.New(rand.NewPCG(3, 4)).Perm(s.n) {
		var want, magnitude float64
		for i := range s.n {
			term := float64(s.left[row*s.n+i]) * float64(s.right[i*s.n+column])
			want, magnitude = want+term, magnitude+math.Abs(term)
		}
		if x := got[row*s.n+column]; math.Abs(float64(x)-want) > 1e-5*magnitude {
			return fmt.Errorf("wrong result: row %d, column %d is %v, not %v", row, column, x, want)
		}
	}
	return nil
}
