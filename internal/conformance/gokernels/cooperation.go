package gokernels

import (
	"github.com/x448/float16"

	"github.com/weft/weft/kernels"
)

// Scan replaces each row with its running sums. A block takes a row, a stretch at a time, so there
// are barriers in nested loops, and values that live across them.
//
//weft:kernel
func Scan[T uint8 | int64 | float32](t kernels.Thread, rows []T, width int) {
	size, i := t.BlockSize().X, t.Index().X
	sums := kernels.Shared[T](t, t.BlockSize().X)
	if t.Block().X*width >= len(rows) {
		return
	}
	row := rows[t.Block().X*width:][:width]
	var carry T
	for start := 0; start < width; start += size {
		sums[i] = 0
		if start+i < width {
			sums[i] = row[start+i]
		}
		for step := 1; step < size; step *= 2 {
			addEarlier(t, sums, step)
		}
		t.Barrier()
		if start+i < width {
			row[start+i] = carry + sums[i]
		}
		carry += sums[size-1]
		t.Barrier()
	}
}

func addEarlier[T kernels.Number](t kernels.Thread, sums []T, step int) {
	var earlier T
	t.Barrier()
	if i := t.Index().X; i >= step {
		earlier = sums[i-step]
	}
	t.Barrier()
	sums[t.Index().X] += earlier
}

// Transpose goes through shared memory in square blocks. If twice, a block then swaps its part of the
// result about, which needs a barrier to order the accesses to a buffer.
//
//weft:kernel
func Transpose(t kernels.Thread, out, in []float32, rows, columns int, side kernels.Const, twice bool) {
	n := int(side)
	square := kernels.Shared[float32](t, int(side*(side+1)))
	x, y, left, top := t.Index().X, t.Index().Y, t.Block().X*n, t.Block().Y*n
	if top+y < rows && left+x < columns {
		square[y*(n+1)+x] = in[(top+y)*columns+left+x]
	}
	t.Barrier()
	at, inside := (left+y)*rows+top+x, left+y < columns && top+x < rows
	if inside {
		out[at] = square[x*(n+1)+y]
	}
	if twice {
		t.Barrier()
		corner := out[left*rows+top]
		t.Barrier()
		if inside {
			out[at] -= corner
		}
	}
}

// Atomics joins all of in into 8 totals, some by way of shared memory. Each thread also takes a ticket,
// and marks it in seen.
//
//weft:kernel
func Atomics[T int32 | uint32 | int64 | uint64](t kernels.Thread, totals, seen, in []T) {
	partial := kernels.Shared[T](t, 2)
	if t.Index().X < 2 {
		partial[t.Index().X] = 0
	}
	t.Barrier()
	if i := t.Global().X; i < len(in) {
		x := in[i]
		kernels.AtomicAdd(&partial[0], x)
		kernels.AtomicMax(&partial[1], x)
		kernels.AtomicMin(&totals[2], x)
		kernels.AtomicAnd(&totals[3], x|0x5555)
		kernels.AtomicOr(&totals[4], x&0x5555)
		kernels.AtomicXor(&totals[5], x)
		ticket := kernels.AtomicAdd(&totals[6], 1)
		seen[i+len(in)] = kernels.AtomicSwap(&seen[ticket], ticket+1)
		for guess := T(0); ; { // a product, which has no atomic of its own
			found := kernels.AtomicCompareAndSwap(&totals[7], guess, guess*(x|1))
			if found == guess {
				break
			}
			guess = found
		}
	}
	t.Barrier()
	if t.Index().X == 0 {
		kernels.AtomicAdd(&totals[0], partial[0])
		kernels.AtomicMax(&totals[1], partial[1])
	}
}

// FloatAtomics finds the sum, the least and the greatest of in, and negates it.
//
//weft:kernel
func FloatAtomics[T kernels.Float](t kernels.Thread, totals, in []T) {
	if i := t.Global().X; i < len(in) {
		x := kernels.AtomicSwap(&in[i], -in[i])
		kernels.AtomicAdd(&totals[0], x)
		kernels.AtomicMin(&totals[1], x)
		kernels.AtomicMax(&totals[2], x)
	}
}

// Subgroups writes 6 results for each thread: how far each subgroup operation is from what a loop over the
// same elements gives, plus the thread's element.
//
//weft:kernel
func Subgroups[T int16 | int64 | float32](t kernels.Thread, out, in []T) {
	i := (t.Block().X*t.BlockSize().Y+t.Index().Y)*t.BlockSize().X + t.Index().X
	x, lanes, r := in[i], in[i-t.Lane():][:t.SubgroupSize()], out[6*i:]
	var sum T
	for _, y := range lanes {
		sum += y
	}
	least, greatest := bounds(lanes)
	r[0] = kernels.SubgroupSum(t, x) - sum + x
	r[1] = kernels.SubgroupMin(t, x) - least + x
	r[2] = kernels.SubgroupMax(t, x) - greatest + x
	r[3] = kernels.Shuffle(t, x, 3*i+1) - lanes[(3*i+1)%len(lanes)] + x
	some, all := kernels.SubgroupAny(t, x == 3), kernels.SubgroupAll(t, x != 3)
	if some == (greatest == 3) && all != some {
		r[4] = x
	}
	butterfly := x
	for step := t.SubgroupSize() / 2; step > 0; step /= 2 {
		butterfly += kernels.Shuffle(t, butterfly, t.Lane()^step)
	}
	r[5] = butterfly - sum + x
}

// Tiles adds a·b to c, and sets filled to a·b + 0.5. Each side is a multiple of 16. A block's subgroups
// take turns at the tiles of one row.
//
//weft:kernel
func Tiles(t kernels.Thread, c, filled []float32, a, b []float16.Float16, k, n int) {
	const side = kernels.TileSide
	row, lanes := t.Block().X*side, t.SubgroupSize()
	for column := t.Index().X / lanes * side; column < n; column += t.BlockSize().X / lanes * side {
		var sum, other kernels.SumTile
		var left kernels.LeftTile
		var right kernels.RightTile
		sum.Load(t, c[row*n+column:], n)
		other.Fill(t, 0.5)
		for i := 0; i < k; i += side {
			left.Load(t, a[row*k+i:], k)
			right.Load(t, b[i*n+column:], n)
			sum.AddProduct(t, &left, &right)
			other.AddProduct(t, &left, &right)
		}
		sum.Store(t, c[row*n+column:], n)
		other.Store(t, filled[row*n+column:], n)
	}
}
