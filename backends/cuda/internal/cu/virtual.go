package cu

import (
	"errors"
	"unsafe"
)

var (
	cuMemGetAllocationGranularity = declare("cuMemGetAllocationGranularity")
	cuMemCreate                   = declare("cuMemCreate")
	cuMemRelease                  = declare("cuMemRelease")
	cuMemAddressReserve           = declare("cuMemAddressReserve")
	cuMemAddressFree              = declare("cuMemAddressFree")
	cuMemMap                      = declare("cuMemMap")
	cuMemUnmap                    = declare("cuMemUnmap")
	cuMemSetAccess                = declare("cuMemSetAccess")
	cuMemExportToShareableHandle  = declare("cuMemExportToShareableHandle")
)

const (
	allocationPinned   = 1 // CU_MEM_ALLOCATION_TYPE_PINNED
	handleDescriptor   = 1 // CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
	locationDevice     = 1 // CU_MEM_LOCATION_TYPE_DEVICE
	accessReadWrite    = 3 // CU_MEM_ACCESS_FLAGS_PROT_READWRITE
	granularityMinimum = 0 // CU_MEM_ALLOC_GRANULARITY_MINIMUM
)

// location is a CUmemLocation.
type location struct {
	kind   uint32
	device Device
}

// allocationProperties is a CUmemAllocationProp.
type allocationProperties struct {
	kind, handleTypes uint32
	location          location
	_                 [2]uint64
}

// access is a CUmemAccessDesc.
type access struct {
	location location
	flags    uint32
}

// Exportable is device memory from the virtual-memory API, which alone gives out descriptors.
type Exportable struct {
	Address uint64
	Bytes   int // of the whole allocation

	handle uintptr
	mapped bool
}

// AllocExportable returns at least so many bytes on a device.
func AllocExportable(d Device, bytes int) (*Exportable, error) {
	m := new(Exportable)
	if err := m.create(location{locationDevice, d}, bytes); err != nil {
		return nil, errors.Join(err, m.Free())
	}
	return m, nil
}

func (m *Exportable) create(at location, bytes int) error {
	properties := allocationProperties{kind: allocationPinned, handleTypes: handleDescriptor, location: at}
	var page int
	err := cuMemGetAllocationGranularity.call(uintptr(unsafe.Pointer(&page)), uintptr(unsafe.Pointer(&properties)), granularityMinimum)
	if err != nil {
		return err
	}
	m.Bytes = (bytes + page - 1) / page * page
	size := uintptr(m.Bytes)
	if err := cuMemCreate.call(uintptr(unsafe.Pointer(&m.handle)), size, uintptr(unsafe.Pointer(&properties)), 0); err != nil {
		return err
	}
	if err := cuMemAddressReserve.call(uintptr(unsafe.Pointer(&m.Address)), size, 0, 0, 0); err != nil {
		return err
	}
	if err := cuMemMap.call(uintptr(m.Address), size, 0, m.handle, 0); err != nil {
		return err
	}
	m.mapped = true
	return cuMemSetAccess.call(uintptr(m.Address), size, uintptr(unsafe.Pointer(&access{at, accessReadWrite})), 1)
}

// Export returns a new descriptor of m, which keeps the memory until it is closed.
func (m *Exportable) Export() (uintptr, error) {
	var fd int32
	err := cuMemExportToShareableHandle.call(uintptr(unsafe.Pointer(&fd)), m.handle, handleDescriptor, 0)
	return uintptr(fd), err
}

// Free gives up m, which no queued work may use.
func (m *Exportable) Free() (err error) {
	if m.mapped {
		err = cuMemUnmap.call(uintptr(m.Address), uintptr(m.Bytes))
	}
	if m.Address != 0 {
		err = errors.Join(err, cuMemAddressFree.call(uintptr(m.Address), uintptr(m.Bytes)))
	}
	if m.handle != 0 {
		err = errors.Join(err, cuMemRelease.call(m.handle))
	}
	return err
}
