package driver

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCopyInParallel(t *testing.T) {
	for _, n := range []int{0, 5, 2 * copyPartBytes, 3*copyPartBytes + 1} {
		src, dst := make([]byte, n), make([]byte, n)
		_, _ = rand.NewChaCha8([32]byte{}).Read(src)
		CopyInParallel(dst, src, 4)
		assert.True(t, bytes.Equal(src, dst), n)
	}
}
