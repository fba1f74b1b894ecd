package cu

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

// The figures are what a C compiler makes of cuda.h.
func TestLayouts(t *testing.T) {
	for name, c := range map[string]struct{ want, got uintptr }{
		"CUDA_MEMCPY3D":                       {200, unsafe.Sizeof(boxCopy{})},
		"srcMemoryType":                       {32, unsafe.Offsetof(boxSide{}.memoryType)},
		"srcDevice":                           {48, unsafe.Offsetof(boxSide{}.address)},
		"srcPitch":                            {72, unsafe.Offsetof(boxSide{}.pitch)},
		"WidthInBytes":                        {176, unsafe.Offsetof(boxCopy{}.bytes)},
		"CUDA_EXTERNAL_MEMORY_HANDLE_DESC":    {104, unsafe.Sizeof(externalMemory{})},
		"handle":                              {8, unsafe.Offsetof(externalHandle{}.fd)},
		"size":                                {24, unsafe.Offsetof(externalMemory{}.size)},
		"CUDA_EXTERNAL_MEMORY_BUFFER_DESC":    {88, unsafe.Sizeof(externalBuffer{})},
		"CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC": {96, unsafe.Sizeof(externalSemaphore{})},
		"CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS": {144, unsafe.Sizeof(semaphoreParams{})},
		"CUmemAllocationProp":                 {32, unsafe.Sizeof(allocationProperties{})},
		"CUmemAccessDesc":                     {12, unsafe.Sizeof(access{})},
	} {
		assert.Equal(t, c.want, c.got, name)
	}
}
