// Package backends finds and opens the devices that tensors are computed on.
//
// The CPU is always there. A GPU back end is added by importing its package:
//
//	import _ "github.com/weft/weft/backends/all" // or just .../backends/cuda
package backends

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
)

// The kinds of error that a device may return, for errors.Is.
var (
	ErrOutOfMemory = driver.ErrOutOfMemory
	ErrUnsupported = driver.ErrUnsupported
	ErrClosed      = driver.ErrClosed
)

// Device is an open device. It is safe to use from many goroutines.
type Device device.Device

// Info describes a device.
type Info struct {
	ID      string // the name that Open takes, such as "cuda:0"
	Backend string
	Name    string // the vendor's name for it
	Memory  int64  // bytes, or 0 if unknown
}

func describe(info driver.Info) Info {
	return Info{ID: device.ID(info), Backend: info.Backend, Name: info.Name, Memory: info.Memory}
}

// Option is a setting for Open.
type Option struct{ apply func(*driver.Options) error }

// Threads limits the threads that the CPU works on. A GPU ignores it.
func Threads(n int) Option {
	return Option{func(o *driver.Options) error {
		if n < 1 {
			return fmt.Errorf("backends: %d threads; at least one is needed", n)
		}
		o.Threads = n
		return nil
	}}
}

// TF32 lets a GPU round the operands of float32 matrix products, convolutions and attention to 11
// significant bits, which makes them several times faster. A device that cannot ignores it.
func TF32() Option {
	return Option{func(o *driver.Options) error {
		o.TF32 = true
		return nil
	}}
}

// Open opens a device: "cpu", a back end such as "cuda", one of a back end's devices such as
// "cuda:1", or "auto", which is the best GPU that opens, and else the CPU.
//
// Without Threads, "cpu" is the default CPU, which data is on until it is moved. Every other call
// opens a device of its own, whose tensors do not mix with another's.
func Open(name string, options ...Option) (*Device, error) {
	var settings driver.Options
	for _, option := range options {
		if option.apply == nil {
			continue
		}
		if err := option.apply(&settings); err != nil {
			return nil, err
		}
	}
	backend, number, numbered := strings.Cut(strings.ToLower(strings.TrimSpace(name)), ":")
	index, err := strconv.Atoi(number)
	if numbered && (err != nil || index < 0 || backend == "auto" || backend == "cpu" && index > 0) {
		return nil, fmt.Errorf("backends: there is no device %q", name)
	}
	names := []string{"auto"}
	for _, b := range driver.Backends() {
		names = append(names, b.Name)
		if b.Name != backend && backend != "auto" {
			continue
		}
		if b.Name == "cpu" && settings.Threads == 0 {
			return (*Device)(device.Default()), nil
		}
		opened, err := b.Open(index, settings)
		if err == nil {
			return (*Device)(device.New(opened)), nil
		}
		if backend != "auto" {
			return nil, fmt.Errorf("backends: opening %q: %w", name, err)
		}
	}
	return nil, fmt.Errorf("backends: unknown device %q; this program has %s (import a GPU's back end to add it)",
		name, strings.Join(names, ", "))
}

// Devices lists the devices that Open can open, the best first. The list is never empty. The error
// says, for each imported back end that has no device, why not.
func Devices() ([]Info, error) {
	var infos []Info
	var missing []error
	for _, b := range driver.Backends() {
		found, err := b.List()
		if err != nil {
			missing = append(missing, fmt.Errorf("%s: %w", b.Name, err))
		}
		for _, info := range found {
			infos = append(infos, describe(info))
		}
	}
	return infos, errors.Join(missing...)
}

func (d *Device) inner() *device.Device { return (*device.Device)(d) }

// Info describes the device.
func (d *Device) Info() Info {
	if !d.inner().Valid() {
		return Info{}
	}
	return describe(d.inner().Info())
}

// String returns the device's ID.
func (d *Device) String() string { return d.Info().ID }

// Sync waits until the device has finished all the evaluations that have returned. Reading a result
// waits by itself, so this is for timing.
func (d *Device) Sync() error {
	if !d.inner().Valid() {
		return ErrClosed
	}
	return d.inner().Sync()
}

// Close waits for the work under way and frees the device's memory. Using its tensors afterwards is
// an error. Closing again does nothing, and neither does closing the default CPU.
func (d *Device) Close() error {
	if !d.inner().Valid() {
		return nil
	}
	return d.inner().Close()
}
