package gokernels

import "github.com/weft/weft/kernels"

// Branches takes a path of its own in each thread.
//
//weft:kernel
func Branches(t kernels.Thread, out, in []int32) {
	i := t.Global().X
	if i < len(in) && in[i] == 0 || i >= len(in) { // the index is good only where it is evaluated
		return
	}
	var y int32
	switch x := in[i]; x % 7 {
	case 0, 1:
		y = 10
		fallthrough
	case 2:
		y += x
	default: //nolint:staticcheck // it is taken last, wherever it stands
		y = -1
	case 3:
		if x > 10 {
			break
		}
		y = 30
	}
	if half := y / 2; half > 8 {
		y = half
	} else if half < 0 {
		out[i] = 99
		return
	} else {
		y := y * 3
		out[i] = y
	}
	out[i] += y
}

// Loops turns a different number of times in each thread, and leaves its loops in every way.
//
//weft:kernel
func Loops(t kernels.Thread, out, in []int32) {
	for i := t.Global().X; i < len(in); i += t.GridSize().X * t.BlockSize().X {
		n, sum := in[i]&31+1, int32(0)
		for x := n; x != 1; sum++ { // Collatz's sequence
			if x%2 == 0 {
				x /= 2
				continue
			}
			x = 3*x + 1
		}
	rows:
		for row := range n {
			for column := int32(0); ; column++ {
				switch {
				case column > row:
					continue rows
				case row*column == 77:
					break rows
				case column%3 == 1:
					continue
				}
				sum += row ^ column
			}
		}
		for range 3 {
			sum *= 3
		}
		out[i] = sum + firstAbove(in[:i], n)
	}
}

func firstAbove(s []int32, limit int32) int32 {
	for i, x := range s {
		if x > limit {
			return int32(i)
		}
	}
	return -1
}

// Arrays sorts each row of 8 in an array of the thread's own, and counts its residues in another.
//
//weft:kernel
func Arrays(t kernels.Thread, rows []int16) {
	for at := 8 * t.Global().X; at < len(rows); at += 8 * t.GridSize().X * t.BlockSize().X {
		var sorted [8]int16
		var counts [2][3]uint8 // zeros again in each turn
		row := rows[at:][:len(sorted)]
		for i, x := range row {
			sorted[i] = x
			counts[i%2][uint16(x)%3]++
		}
		unsorted := sorted
		for i := 1; i < len(sorted); i++ {
			for j := i; j > 0 && sorted[j] < sorted[j-1]; j-- {
				sorted[j], sorted[j-1] = sorted[j-1], sorted[j]
			}
		}
		weights := [4]int16{1, -2, 3: 5}
		for i := range sorted {
			row[i] = sorted[i] + weights[i%4]*int16(counts[i/4][i%3]) - unsorted[7-i]/2
		}
	}
}

// Helpers calls functions with several results, with type parameters, and with effects whose order matters.
//
//weft:kernel const=negate
func Helpers(t kernels.Thread, out, in []int32, width kernels.Const, negate bool) {
	i := t.Global().X
	if (i+1)*int(width) > len(in) {
		return
	}
	least, greatest := bounds(in[i*int(width):][:width])
	quotient, rest := divide(clamp(greatest, 1, 30), int32(clamp(uint8(least), 2, 9)))
	if negate {
		quotient, rest = -rest, -quotient
	}
	r := out[3*i : 3*i+3]
	r[0], r[1] = quotient, rest
	r[2] = next(r)*100 + next(r[:1])
	if rest > 1 && next(r[1:]) > 3 {
		next(r[2:])
	}
}

func bounds[T kernels.Number](s []T) (least, greatest T) {
	least, greatest = s[0], s[0]
	for _, x := range s[1:] {
		least, greatest = min(least, x), max(greatest, x)
	}
	return
}

func clamp[T kernels.Number](x, low, high T) T {
	if x < low {
		return low
	}
	x = min(x, high)
	return x
}

func divide(x, y int32) (int32, int32) { return x / y, x % y }

func next(counter []int32) int32 {
	counter[0]++
	return counter[0]
}

// Positions writes what each thread of a box knows of its place. The grid may overhang the box.
//
//weft:kernel
func Positions(t kernels.Thread, out []int, width, height, depth int) {
	if p := t.Global(); p.X < width && p.Y < height && p.Z < depth {
		r := out[4*((p.Z*height+p.Y)*width+p.X):]
		r[0], r[1], r[2], r[3] = digits(t.Index()), digits(t.Block()), digits(t.BlockSize()), digits(t.GridSize())
	}
}

func digits(d kernels.Dim) int { return d.X + 100*d.Y + 10000*d.Z }

// Stray makes one access of the kind that which names, at an index that may be out of range.
//
//weft:kernel
func Stray(t kernels.Thread, data []int32, which, at int) {
	shared := kernels.Shared[int32](t, 4)
	var own [4]int32
	if t.Global().X != 1 {
		return
	}
	switch which {
	case 0:
		data[0] = data[at]
	case 1:
		data[at] = 7
	case 2:
		kernels.AtomicAdd(&data[at], 7)
	case 3:
		data[2:6][at] = 7
	case 4:
		data[0] = int32(len(data[at:]))
	case 5:
		own[at] = 7
		data[0] = own[0]
	case 6:
		shared[at] = 7
		data[0] = shared[at&3]
	}
}
