package cpu

import (
	"fmt"
	"math"
	"math/bits"
	"strings"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/driver"
)

const (
	alignment = 64
	// smallBytes is the size up to which a new block costs no more than a recycled one.
	smallBytes = 1024
	// classBits gives 1<<classBits size classes to each doubling, so a block wastes at most an eighth.
	classBits = 3
)

// recycled holds the first bytes of freed blocks, by size class. The collector empties it when it
// is not used.
var recycled [64 << classBits]sync.Pool

// machineMemory returns the bytes of memory that the machine has, or 0 if that is not known.
var machineMemory = sync.OnceValue(physicalMemory)

func (*device) Alloc(bytes int) (driver.Memory, error) {
	if bytes <= smallBytes {
		return driver.Memory{Host: allocate(bytes)[:bytes], Size: bytes}, nil
	}
	// The Go runtime ends the process when it cannot get memory, so refuse what cannot fit.
	limit := machineMemory()
	if limit == 0 {
		limit = math.MaxInt32
	}
	if limit = min(limit, math.MaxInt/2); int64(bytes) > limit {
		return driver.Memory{}, fmt.Errorf("cpu: %w: %d bytes are needed, and the limit is %d", driver.ErrOutOfMemory, bytes, limit)
	}
	class, size := sizeClass(bytes)
	if first, ok := recycled[class].Get().(*byte); ok {
		return driver.Memory{Host: unsafe.Slice(first, size)[:bytes], Size: bytes}, nil
	}
	if int64(size) > limit {
		size = bytes
	}
	return driver.Memory{Host: allocate(size)[:bytes], Size: bytes}, nil
}

func (*device) Free(m driver.Memory) {
	if m.Size <= smallBytes {
		return
	}
	if class, size := sizeClass(m.Size); cap(m.Host) == size {
		recycled[class].Put(unsafe.SliceData(m.Host))
	}
}

func (*device) Upload(dst driver.Memory, src []byte) error {
	copy(dst.Host, src)
	return nil
}

func (*device) Download(dst []byte, src driver.Memory) error {
	copy(dst, src.Host)
	return nil
}

// sizeClass returns the least class whose blocks hold the given bytes, and their size.
func sizeClass(bytes int) (class, size int) {
	last := max(bytes, smallBytes) - 1
	shift := bits.Len(uint(last)) - 1 - classBits
	return shift<<classBits + last>>shift, (last>>shift + 1) << shift
}

// allocate returns an aligned block of Go memory, with undefined contents.
func allocate(bytes int) []byte {
	bytes = (bytes + alignment - 1) &^ (alignment - 1)
	block := uncleared(bytes)
	if address(block)%alignment != 0 { // the runtime aligns such sizes, but does not promise to
		block = uncleared(bytes + alignment)
		block = block[-address(block)%alignment:][:bytes:bytes]
	}
	preferHugePages(block)
	return block
}

// uncleared allocates without paying to clear a large block, which of the standard library only
// strings.Builder can do. The builder is dropped, so no string ever sees the bytes change.
func uncleared(bytes int) []byte {
	if bytes <= smallBytes {
		return make([]byte, bytes)
	}
	var b strings.Builder
	b.Grow(bytes)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), bytes)
}

func address(block []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(block))) }
