package cl

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARefusedRegionIsCopiedInPieces(t *testing.T) {
	const offset, size = 3, 3 + 2*40 + 3*8 + 5
	r := Region{5, 4, 3}
	// rows copies to a buffer from the host.
	rows := func(buffer []byte, to, from Box, r Region) {
		for z := range r[2] {
			for y := range r[1] {
				copy(buffer[to.Offset+z*to.SlicePitch+y*to.RowPitch:][:r[0]], from.Host[z*from.SlicePitch+y*from.RowPitch:])
			}
		}
	}
	to, from := Box{Offset: offset, RowPitch: 8, SlicePitch: 40}, Box{Host: make([]byte, 60), RowPitch: 5, SlicePitch: 20}
	for i := range from.Host {
		from.Host[i] = byte(i + 1)
	}
	want, got := make([]byte, size), make([]byte, size)
	rows(want, to, from, r)

	var orders []Order
	order := Order{After: []Event{1}, Done: new(Event)}
	require.NoError(t, inPieces(func(to, from Box, r Region, o Order) error {
		if !to.Dense(r) && to.Offset+r[2]*to.SlicePitch > size {
			return check(clEnqueueWriteBufferRect, invalidValue)
		}
		rows(got, to, from, r)
		orders = append(orders, o)
		return nil
	}, to, from, r, order))
	assert.Equal(t, want, got)
	assert.Equal(t, []Order{{After: order.After}, {}, {Done: order.Done}}, orders)
}
