package cuda

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir/interp"
)

var (
	_ driver.Commander = (*device)(nil)
	_ driver.Builder   = (*device)(nil)
	_ driver.Sharer    = (*device)(nil)
	_ driver.Exporter  = exportable{}
)

func newBuffer(t testing.TB, d *device, bytes int, place driver.Placement) driver.Buffer {
	t.Helper()
	b, err := d.NewBuffer(bytes, place)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Free()) })
	return b
}

func newTimedQueue(t testing.TB, d *device) driver.Queue {
	t.Helper()
	q, err := d.NewQueue(true)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, q.Close()) })
	return q
}

func submit(t testing.TB, q driver.Queue, c driver.Command, after ...driver.Event) driver.Event {
	t.Helper()
	e, err := q.Submit(c, after)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, e.Wait())
		e.Free()
	})
	return e
}

// placements lists those that d has.
func placements(d *device) (list []driver.Placement) {
	for place, needs := range []driver.Capability{0, driver.HostVisible, driver.Unified, driver.ExportMemory} {
		if d.info.Capabilities.Has(needs) {
			list = append(list, driver.Placement(place))
		}
	}
	return list
}

// box returns a box of m, which ends with its last row, as a buffer may.
func box(m driver.Memory, c driver.Copy, rowPitch, slicePitch int) driver.Box {
	size := (c.Slices-1)*slicePitch + (c.Rows-1)*rowPitch + c.Bytes
	return driver.Box{Memory: m.Slice(m.Size-size, size), RowPitch: rowPitch, SlicePitch: slicePitch}
}

// boxCopies returns copies of each rank between two ranges, aligned and not.
func boxCopies(to, from driver.Memory) (copies []driver.Copy) {
	for _, n := range [][7]int{
		{1001, 1, 1, 1001, 1001, 1001, 1001}, {4096, 1, 1, 4096, 4096, 4096, 4096}, {7, 9, 1, 7, 63, 7, 63},
		{13, 5, 1, 17, 85, 301, 1505}, {1, 300, 1, 3, 900, 1, 300}, {3, 1, 6, 5, 5, 3, 600},
		{11, 3, 4, 13, 65, 11, 33}, {32, 3, 4, 48, 480, 512, 2048},
	} {
		c := driver.Copy{Bytes: n[0], Rows: n[1], Slices: n[2]}
		c.To, c.From = box(to, c, n[3], n[4]), box(from, c, n[5], n[6])
		copies = append(copies, c)
	}
	return copies
}

// copied returns what c, from boxCopies, makes of zeros.
func copied(c driver.Copy, source []byte) []byte {
	result := make([]byte, len(source))
	to, from := result[len(result)-c.To.Size:], source[len(source)-c.From.Size:]
	for z := range c.Slices {
		for y := range c.Rows {
			copy(to[z*c.To.SlicePitch+y*c.To.RowPitch:], from[z*c.From.SlicePitch+y*c.From.RowPitch:][:c.Bytes])
		}
	}
	return result
}

func TestCopiesBetweenAllPlacements(t *testing.T) {
	d := openGPU(t)
	const size = 8192
	source, got := devicetest.Noise(size), make([]byte, size)
	for _, toPlace := range placements(d) {
		for _, fromPlace := range placements(d) {
			to, from := newBuffer(t, d, size, toPlace).Memory(), newBuffer(t, d, size, fromPlace).Memory()
			require.NoError(t, d.Upload(from, source))
			for _, d.maxPitch = range []int{d.compiler.properties.Pitch, 300, 12} {
				for _, c := range boxCopies(to, from) {
					require.NoError(t, d.Upload(to, make([]byte, size)))
					submit(t, d.Queue(), c)
					require.NoError(t, d.Download(got, to))
					assert.True(t, bytes.Equal(copied(c, source), got), "%d to %d, limit %d: %+v", fromPlace, toPlace, d.maxPitch, c)
				}
			}
			require.NoError(t, d.Sync())
		}
	}
}

func TestCopyWithAPitchOverTheLimit(t *testing.T) {
	d := openGPU(t)
	pitch := d.maxPitch + 2
	if d.info.Memory < 4*int64(pitch) {
		t.Skip("the GPU is too small")
	}
	wide, tight := devicetest.Alloc(t, d, pitch+4), devicetest.Alloc(t, d, 8)
	require.NoError(t, d.Upload(wide, []byte("abcd")))
	require.NoError(t, d.Upload(wide.Slice(pitch, 4), []byte("efgh")))
	c := driver.Copy{Bytes: 4, Rows: 2, Slices: 1}
	c.To, c.From = box(tight, c, 4, 8), box(wide, c, pitch, 2*pitch)
	submit(t, d.Queue(), c)
	got := make([]byte, 8)
	require.NoError(t, d.Download(got, tight))
	assert.Equal(t, "abcdefgh", string(got))
}

// gatePTX waits for flags[0], or gives up after a second, and leaves what it last saw in flags[1].
const gatePTX = `.version 6.0
.target sm_50
.address_size 64
.visible .entry gate(.param .u64 flags) .reqntid 1 {
	.reg .u64 address, start, now;
	.reg .u32 flag;
	.reg .pred again;
	ld.param.u64 address, [flags];
	mov.u64 start, %globaltimer;
loop:
	ld.volatile.global.u32 flag, [address];
	mov.u64 now, %globaltimer;
	sub.u64 now, now, start;
	setp.lt.u64 again, now, 0x40000000;
	setp.eq.and.u32 again, flag, 0, again;
	@again bra loop;
	st.global.u32 [address+4], flag;
	ret;
}`

// gate holds a queue up for as long as the host likes.
type gate struct {
	launch driver.Dispatch
	flags  []int32
}

func newGate(t testing.TB, d *device) gate {
	t.Helper()
	b := newBuffer(t, d, 8, driver.Pinned)
	host, err := b.Map()
	require.NoError(t, err)
	return gate{dispatch(buildKernel(t, d, driver.PTX, gatePTX, "gate"), 0, b.Memory()), dtype.Slice[int32](host)}
}

// during calls f while q is held up by the given event, and reports whether f returned before that ended.
func (g gate) during(t testing.TB, q driver.Queue, f func(held driver.Event)) bool {
	t.Helper()
	clear(g.flags)
	held := submit(t, q, g.launch)
	f(held)
	atomic.StoreInt32(&g.flags[0], 1)
	require.NoError(t, held.Wait())
	return g.flags[1] == 1
}

func TestCopiesDoNotWaitForTheQueue(t *testing.T) {
	d := openGPU(t)
	q, g := newTimedQueue(t, d), newGate(t, d)
	for _, toPlace := range placements(d) {
		for _, fromPlace := range placements(d) {
			copies := boxCopies(newBuffer(t, d, 8192, toPlace).Memory(), newBuffer(t, d, 8192, fromPlace).Memory())
			all := func(driver.Event) {
				for _, c := range copies {
					submit(t, q, c)
				}
			}
			all(nil) // loading a kernel for the first time may wait
			assert.True(t, g.during(t, q, all), "%d to %d", fromPlace, toPlace)
		}
	}
}

// Launches that overlap, and graphs, wait for another queue's event, and their own event waits for them.
func TestTheDevicesQueueKeepsToEvents(t *testing.T) {
	d := openGPU(t)
	q, g, calls := newTimedQueue(t, d), newGate(t, d), slices.Repeat(devicetest.Increment(t, d, 1, 0), 3)
	recorded, memory, zeros, result := d.Record(calls), []driver.Memory{zeroed(t, d)}, zeroed(t, d), zeroed(t, d)
	whole := func(to, from driver.Memory) driver.Copy {
		c := driver.Copy{Bytes: 4096, Rows: 1, Slices: 1}
		c.To, c.From = box(to, c, 4096, 4096), box(from, c, 4096, 4096)
		return c
	}
	runs := []func() error{
		func() error { return d.Run(t.Context(), calls, memory, []uint64{1}) },
		func() error { return recorded.Run(t.Context(), memory, []uint64{1}) },
	}
	for round := range 20 {
		var done driver.Event
		require.NoError(t, runs[round/2%2]())
		g.during(t, q, func(driver.Event) {
			submit(t, d.Queue(), driver.Marker{}, submit(t, q, whole(memory[0], zeros), submit(t, d.Queue(), driver.Marker{})))
			require.NoError(t, runs[round%2]())
			done = submit(t, q, whole(result, memory[0]), submit(t, d.Queue(), driver.Marker{}))
		})
		require.NoError(t, done.Wait())
		assertHolds(t, d, result, 3)
	}
}

// doublePTX doubles 1024 int32s. It lets the next launch start at once, and writes a while later.
const doublePTX = `.version 7.8
.target sm_90
.address_size 64
.visible .entry double(.param .u64 data) .reqntid 1024 {
	.reg .u64 address;
	.reg .u32 x;
	griddepcontrol.launch_dependents;
	ld.param.u64 address, [data];
	mov.u32 x, %tid.x;
	mad.wide.u32 address, x, 4, address;
	ld.global.u32 x, [address];
	nanosleep.u32 100000;
	add.u32 x, x, x;
	st.global.u32 [address], x;
	ret;
}`

func TestKernelsStayInOrderAmongLaunchesThatOverlap(t *testing.T) {
	d := openGPU(t)
	if d.target.Arch < 90 {
		t.Skip("launches overlap from sm_90 on")
	}
	calls, memory := devicetest.Increment(t, d, 1, 0), []driver.Memory{zeroed(t, d)}
	double, recorded := dispatch(buildKernel(t, d, driver.PTX, doublePTX, "double"), 0, memory[0]), d.Record(calls)
	for round := range 24 {
		submit(t, d.Queue(), double)
		if round%3 == 2 {
			require.NoError(t, recorded.Run(t.Context(), memory, []uint64{1}))
		} else {
			require.NoError(t, d.Run(t.Context(), calls, memory, []uint64{1}))
		}
	}
	assertHolds(t, d, memory[0], 1<<24-1)
}

func TestTimesSurviveAMoveOfTheMark(t *testing.T) {
	d := openGPU(t)
	first, second := newTimedQueue(t, d), newTimedQueue(t, d)
	events := []driver.Event{submit(t, first, driver.Marker{})}
	require.NoError(t, events[0].Wait())
	time.Sleep(maxSpan + maxSpan/10)
	for _, q := range []driver.Queue{second, first} {
		events = append(events, submit(t, q, driver.Marker{}, events[len(events)-1]))
	}
	require.NoError(t, events[2].Wait())
	var times [3][2]time.Duration
	for _, i := range []int{1, 2, 0, 1} {
		start, end, err := events[i].Times()
		require.NoError(t, err)
		times[i] = [2]time.Duration{start, end}
	}
	assert.True(t, slices.IsSorted(slices.Concat([]time.Duration{0}, times[0][:], times[1][:], times[2][:])), times)
	assert.Greater(t, times[1][0]-times[0][1], maxSpan)
	assert.Equal(t, times[1][0], d.clock.time)
}

func TestTheHostCopyKernel(t *testing.T) {
	const size = 8192
	source, memory := devicetest.Noise(size), driver.Memory{Size: size}
	for _, c := range boxCopies(memory, memory) {
		for _, width := range []int{1, wideCopy} {
			if c.Bytes%width != 0 {
				continue
			}
			got := make([]byte, size)
			args := []interp.Arg{
				{Bits: uint64(c.Bytes)}, {Bits: uint64(c.Rows)}, {Bits: uint64(c.Slices)},
				{Data: got[c.To.Address:]}, {Bits: uint64(c.To.RowPitch)}, {Bits: uint64(c.To.SlicePitch)},
				{Data: source[c.From.Address:]}, {Bits: uint64(c.From.RowPitch)}, {Bits: uint64(c.From.SlicePitch)},
			}
			program, err := interp.New(copyKernel(width))
			require.NoError(t, err)
			for group := range size / copyThreads {
				require.NoError(t, program.Run(group, args))
			}
			assert.True(t, bytes.Equal(copied(c, source), got), fmt.Sprint(width, c))
		}
	}
}
