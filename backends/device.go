package backends

import "github.com/weft/weft/internal/device"

// Device is an open device. It is safe to use from many goroutines.
type Device device.Device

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
