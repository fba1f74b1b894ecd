package sm90

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
)

func view(elem dtype.DType, offset int, shape, strides []int) fusion.View {
	return fusion.View{Buffer: &fusion.Buffer{DType: elem}, Shape: shape, Affine: fusion.Affine{Offset: offset, Strides: strides}}
}

func TestAddressable(t *testing.T) {
	for _, c := range []struct {
		name    string
		offset  int
		strides []int
		want    bool
	}{
		{"padded rows", 16, []int{80, 16, 1}, true},
		{"a broadcast batch", 0, []int{0, 16, 1}, true},
		{"an odd start", 4, []int{80, 16, 1}, false},
		{"odd rows", 0, []int{80, 12, 1}, false},
		{"a broadcast row", 0, []int{16, 0, 1}, false},
		{"reversed rows", 64, []int{80, -16, 1}, false},
		{"stepped columns", 0, []int{160, 32, 2}, false},
	} {
		assert.Equal(t, c.want, Addressable(view(dtype.Float16, c.offset, []int{2, 5, 11}, c.strides)), c.name)
	}
	assert.False(t, Addressable(view(dtype.Float32, 0, []int{8, 8}, []int{8, 1})))
}

func TestAMapListsAxesFromTheInnermostAndDropsBroadcasts(t *testing.T) {
	m := tensorMap(view(dtype.BFloat16, 16, []int{3, 7, 5, 11}, []int{80, 0, 16, 1}), 128, 32)
	assert.Equal(t, 32, m.Offset)
	assert.Equal(t, []uint64{11, 5, 1, 3}, m.Shape[:m.Rank])
	assert.Equal(t, []uint64{32, 16, 160}, m.Strides[:m.Rank-1])
	assert.Equal(t, []uint32{32, 128, 1, 1}, m.Box[:m.Rank])
}
