package device

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weft/weft/internal/driver"
)

// Attachment is state that a package above keeps for a device. It is closed before the driver.
type Attachment interface{ Close() error }

// Attach returns the device's attachment, which the first call makes. It is nil after Close, unless
// it was made before.
func (d *Device) Attach(build func(*Device, driver.Device) Attachment) Attachment {
	d.attaching.Do(func() {
		if d.Enter() == nil {
			defer d.Leave()
			d.attachment = build(d.first, d.driver)
		}
	})
	return d.attachment
}

// Valid reports whether d came from New or Retain, rather than being nil or zero.
func (d *Device) Valid() bool { return d != nil && d.shared != nil }

// Check returns ErrClosed unless the reference is open.
func (d *Device) Check() error {
	switch {
	case !d.Valid():
		return fmt.Errorf("the device is %w", driver.ErrClosed)
	case d.givenUp.Load():
		return fmt.Errorf("%v: %w", d, driver.ErrClosed)
	}
	return nil
}

// Identity returns the first reference, by which graphs and storage know the device. They can use it
// until the last is closed.
func (d *Device) Identity() *Device { return d.first }

// Owner returns the oldest reference that is open, or the first if none is.
func (d *Device) Owner() *Device {
	if !d.first.givenUp.Load() {
		return d.first
	}
	d.owning.Lock()
	defer d.owning.Unlock()
	if len(d.owners) == 0 {
		return d.first
	}
	return d.owners[0]
}

// Retain returns another owner's reference.
func (d *Device) Retain() (*Device, error) {
	if err := d.Check(); err != nil {
		return nil, err
	}
	if d.isDefault {
		return d, nil
	}
	d.owning.Lock()
	defer d.owning.Unlock()
	if err := d.Check(); err != nil {
		return nil, err
	}
	other := &Device{shared: d.shared}
	d.owners = append(d.owners, other)
	return other, nil
}

// Enter admits a call of the driver, which Leave ends. Close waits for those admitted.
func (d *Device) Enter() error {
	if d.isDefault {
		return nil
	}
	d.users.Add(1)
	if d.closed.Load() {
		d.Leave()
		return fmt.Errorf("%v: %w", d, driver.ErrClosed)
	}
	return nil
}

// Leave ends an Enter.
func (d *Device) Leave() {
	if !d.isDefault {
		d.users.Add(-1)
	}
}

// Close gives up the reference. The last waits for the work under way and frees everything. Closing
// again does nothing.
func (d *Device) Close() error {
	d.closing.Lock()
	defer d.closing.Unlock()
	if d.isDefault || !d.giveUp() {
		return nil
	}
	d.closed.Store(true)
	for d.users.Load() > 0 {
		time.Sleep(50 * time.Microsecond)
	}
	var err error
	if d.attachment != nil {
		err = d.attachment.Close()
	}
	d.kernels.Clear()
	d.plans.Clear()
	return errors.Join(err, d.driver.Close())
}

// giveUp closes the reference, and reports whether it was the last that was open.
func (d *Device) giveUp() (last bool) {
	d.owning.Lock()
	defer d.owning.Unlock()
	d.owners = slices.DeleteFunc(d.owners, func(owner *Device) bool { return owner == d })
	return !d.givenUp.Swap(true) && len(d.owners) == 0
}
