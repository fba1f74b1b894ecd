package command

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
)

var (
	errMapped   = badArgument("the buffer is mapped")
	errReadOnly = badArgument("the buffer is a tensor's, and cannot be written")
)

// Buffer is a reference to a buffer.
type Buffer = Ref[*view]

// view is a buffer as one owner sees it.
type view struct {
	*buffer
	elem     reflect.Type
	readOnly bool
}

type buffer struct {
	site     *site
	driver   driver.Buffer // nil if it is empty, or a tensor's
	memory   driver.Memory
	place    driver.Placement
	imported bool
	lent     atomic.Bool // a tensor has wrapped it
	mapping  sync.Mutex  // held through Map and Unmap

	// The site's lock guards these.
	mappedBy  *claim
	commands  history
	evaluated *Event // the end of the last evaluation on a GPU that used it
}

func (*view) kind() string { return "buffer" }

func (v *view) native() driver.Handles { return v.site.driver.Native(v.memory) }

// Len returns the number of elements.
func (v *view) Len() int {
	if v == nil {
		return 0
	}
	return v.memory.Size / v.size()
}

// Elem returns the type of the elements, or nil.
func (v *view) Elem() reflect.Type {
	if v == nil {
		return nil
	}
	return v.elem
}

func (v *view) size() int { return int(v.elem.Size()) }

// Typed is a Buffer with the type of its elements. It has no exported methods, since backends.Buffer
// is defined as it.
type Typed[T any] struct {
	_ [0]func(T)
	handle
}

type handle struct{ ref *Buffer }

func (h *handle) untyped() *Buffer { return h.ref }

// Any is a pointer to a Typed, or to a type that is defined as one.
type Any interface{ untyped() *Buffer }

// Untyped returns the Buffer in b, or nil.
func Untyped(b Any) *Buffer {
	if v := reflect.ValueOf(b); b == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	return b.untyped()
}

// As gives the result of a call its type, which must be the one that it was made with.
func As[T any](b *Buffer, err error) (*Typed[T], error) {
	if err != nil {
		return nil, err
	}
	return &Typed[T]{handle: handle{b}}, nil
}

// sizeOf returns the bytes of n elements.
func sizeOf(elem reflect.Type, n int) (int, error) {
	if err := checkElem(elem); err != nil {
		return 0, err
	}
	if n < 0 || n > math.MaxInt/2/int(elem.Size()) {
		return 0, badArgument("a buffer cannot have %d elements of %v", n, elem)
	}
	return n * int(elem.Size()), nil
}

var placementNeeds = map[driver.Placement]driver.Capability{
	driver.Pinned: driver.HostVisible, driver.Shared: driver.Unified, driver.Exportable: driver.ExportMemory,
}

// NewBuffer returns a buffer of n elements with undefined contents.
func NewBuffer(d *device.Device, elem reflect.Type, n int, place driver.Placement) (*Buffer, error) {
	s, err := enter(d)
	if err != nil {
		return nil, err
	}
	defer s.leave()
	bytes, err := sizeOf(elem, n)
	if err = errors.Join(err, s.need(placementNeeds[place])); err != nil {
		return nil, err
	}
	b := &buffer{site: s, place: place}
	if bytes > 0 {
		if b.driver, err = s.allocate(bytes, place); err != nil {
			return nil, err
		}
	}
	return b.adopt(elem, bytes), nil
}

// adopt returns the first reference to a buffer whose bytes the device has counted.
func (b *buffer) adopt(elem reflect.Type, bytes int) *Buffer {
	if b.driver != nil {
		b.memory = b.driver.Memory().Slice(0, bytes)
	}
	return newRef(b.site.track(func() (err error) {
		if b.driver == nil {
			return nil
		}
		if b.mapper() != nil {
			err = b.driver.Unmap()
		}
		b.site.device.Count(-bytes)
		err = errors.Join(err, b.driver.Free())
		b.driver, b.memory.Host = nil, nil // a closed reference must not keep Go memory alive
		return err
	}), &view{buffer: b, elem: elem})
}

// use adds a buffer to a job.
func (j *job) use(ref *Buffer, write bool) (*view, error) {
	v, err := take(j, ref)
	if err != nil {
		return nil, err
	}
	if write && v.readOnly {
		return nil, errReadOnly
	}
	j.buffers, j.histories = append(j.buffers, v.buffer), append(j.histories, &v.commands)
	return v, nil
}

func (b *buffer) mapper() *claim {
	b.site.mu.Lock()
	defer b.site.mu.Unlock()
	return b.mappedBy
}

// Map waits for the work that uses a buffer, and returns its bytes until Unmap.
func Map(ref *Buffer) (data []byte, err error) {
	err = ref.with(func(v *view, held *resource) error {
		if v.readOnly || v.place != driver.Pinned && v.place != driver.Shared {
			return fmt.Errorf("%w: only a buffer that is Pinned or Shared can be mapped", driver.ErrArgument)
		}
		v.mapping.Lock()
		defer v.mapping.Unlock()
		if v.mapper() != nil {
			return errMapped
		}
		for pending := v.claimIfIdle(ref.claim); len(pending) > 0; pending = v.claimIfIdle(ref.claim) {
			waitAll(pending)
		}
		if v.driver != nil {
			if data, err = v.driver.Map(); err != nil {
				v.unclaim()
				return err
			}
			data = data[:v.memory.Size:v.memory.Size]
		}
		if !v.site.info.Host { // the collector cannot tell whether the slice is still in use
			held.hold()
		}
		return nil
	})
	return data, err
}

// claimIfIdle marks the buffer as mapped, or else returns the work that uses it.
func (b *buffer) claimIfIdle(by *claim) []*Event {
	now, tasks := present()
	b.site.mu.Lock()
	defer b.site.mu.Unlock()
	pending := append(b.commands.pending(now), b.tensorWork(tasks)...)
	if len(pending) == 0 {
		b.mappedBy = by
	}
	return pending
}

func (b *buffer) unclaim() {
	b.site.mu.Lock()
	defer b.site.mu.Unlock()
	b.mappedBy = nil
}

// Unmap gives a mapped buffer back to the device. It does nothing to one that is not mapped.
func Unmap(ref *Buffer) error {
	return ref.with(func(v *view, held *resource) (err error) {
		v.mapping.Lock()
		defer v.mapping.Unlock()
		if v.mapper() == nil {
			return nil
		}
		if v.driver != nil {
			err = v.driver.Unmap()
		}
		if v.unclaim(); !v.site.info.Host {
			held.drop()
		}
		return err
	})
}

// CloseBuffer closes a reference, and ends the mapping that was made through it.
func CloseBuffer(ref *Buffer) (err error) {
	if v := ref.Object(); v != nil && v.mapper() == ref.claim {
		if err = Unmap(ref); errors.Is(err, driver.ErrClosed) {
			err = nil
		}
	}
	return errors.Join(err, ref.Close())
}
