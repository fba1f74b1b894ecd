package execmem

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMapCopiesCode(t *testing.T) {
	if !Available() {
		t.Skip("this system refuses executable memory")
	}
	code := bytes.Repeat([]byte{1, 2, 3}, 10_000)
	pages, err := Map(code)
	require.NoError(t, err)
	defer Free(pages)
	assert.Equal(t, code, pages)
	assert.NotSame(t, &code[0], &pages[0])
}

func TestMapRejectsEmptyCode(t *testing.T) {
	_, err := Map(nil)
	assert.Error(t, err)
}
