// Package samples holds kernels that lean on the corners of Go's semantics. Its test compares what
// weft gen makes of them with what Go's own compiler does.
package samples

//go:generate go tool weft gen

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/weft/weft/cmd/weft/internal/samples/shapes"
	"github.com/weft/weft/kernels"
)

// log appends to a slice.
type log struct {
	out []int
	n   int
}

func (l *log) put(x int) {
	l.out[l.n] = x
	l.n++
}

func (l *log) putBool(b bool) {
	if b {
		l.put(1)
	} else {
		l.put(0)
	}
}

func bump(p *int) int {
	*p += 10
	return *p
}

func first(a bool, _ int) bool { return a }

func exchanged(a, b int) (x, y int) {
	x, y = a, b
	if a > b {
		return y, x
	}
	return
}

//weft:kernel
func order(_ kernels.Thread, out []int, x int) {
	l := log{out: out}
	a := x
	l.put(bump(&a) - 2*bump(&a))
	f := [1]float32{float32(x)}
	l.put(int(kernels.Abs(f[0]) + halve(f[:])))
	a = x
	l.putBool(first(a < 5 && x > 0, bump(&a)))
	l.putBool(x > 3 || bump(&a) > 0)
	l.put(a)

	var s [4]int
	i := x & 1
	l.put(i)
	i, s[i] = 3, 7
	s[i], i = i, 2
	s[0], s[0] = s[0]+1, s[0]+2
	s[bump(&i)&3] += 100
	for _, v := range s {
		l.put(v)
	}
	p, q := exchanged(exchanged(x, 4))
	p, r := q, p
	l.put(i + 100*p + 10000*r)
}

func halve(s []float32) float32 {
	s[0] /= 2
	return s[0]
}

type particle struct {
	at   [2]int
	mass int8
	kernels.Dim
}

func spoil(m [3][5]int) [3][5]int {
	m[1][1] = -1
	return m
}

func readAfterWrite(before [5]int, p *[5]int) int {
	p[0]++
	return before[0]
}

//weft:kernel
func copies(_ kernels.Thread, out []int, x int) {
	l := log{out: out}
	var m [3][5]int
	for i := range m {
		for j := range m[i] {
			m[i][j] = x + 10*i + j
		}
	}
	n, row := spoil(m), m[2]
	m[0], m[2] = m[2], m[0]
	l.put(m[1][1] + 100*n[1][1] + 1000*row[x&3] + 100000*m[2][4])
	l.put(readAfterWrite(m[0], &m[0]))
	l.putBool(m == n)
	l.putBool(m[1] != spoil(n)[1])
	for i, v := range m[1] { // over a copy
		m[1][(i+1)%5] = v + 1
	}
	for i, v := range &m[2] { // in place
		m[2][(i+1)%5] = v + 1
	}
	l.put(m[1][4] + 1000*m[2][4])
	m[0] = [5]int{m[0][1], m[0][0], 4: 9}
	l.put(m[0][0] + 100*m[0][1] + 10000*m[0][2] + m[0][4])

	all := [6]particle{1: {mass: 100}, {at: [2]int{x, 2}, Dim: kernels.Dim{Y: 5}}}
	one := all[2]
	one.at[0]++
	all[x&3], all[5] = all[1], one
	all[1].mass += 100
	at := &all[5].at
	at[1] = one.Y
	one.Dim = kernels.Dim{X: one.Y, Y: one.X}
	for _, p := range all {
		l.put(p.at[0] + 10*p.at[1] + 100*int(p.mass) + p.Y)
	}
	l.put(one.X - one.Y)
	l.putBool(all[0] == particle{})
}

func longer(a, b []int) []int {
	if len(a) > len(b) {
		return a
	}
	return b
}

//weft:kernel
func views(_ kernels.Thread, out []int, x int) {
	l := log{out: out[8:]}
	for rest := out[:8]; len(rest) > 0; rest = rest[2:] {
		rest[1] = len(rest) + x
	}
	short := out[1:3:6]
	l.put(len(short) + 10*cap(short) + 100*short[:5][4] + 10000*cap(short[1:]))
	longer(out[:x&3], out[4:6])[0] = -5
	var chosen []int
	if x > 2 {
		chosen = out[2:5]
	}
	l.put(len(chosen))
	for i, v := range chosen {
		chosen = chosen[:0]
		l.put(i + v)
	}
}

type (
	level  uint8
	square struct{ side int }
)

const (
	low level = iota + 1
	high
	debug = false
)

func (v level) doubled() level { return v * high }

func (s square) Area() int { return s.side * s.side }

// Its parameters have the names that a launcher would like.
//
//weft:kernel const=opts
func named(_ kernels.Thread, k []int, grid int, custom level, opts uint) {
	if debug {
		fmt.Println(grid)
	}
	l := &log{out: k}
	l.put(int(custom.doubled()&^low) + int(opts))
	p := shapes.Pair[int32]{A: int32(grid), B: shapes.Scale}
	p.Grow(2)
	l.put(int(p.Swapped().A - 100*p.A))
	squares := [...]square{{grid}, {2}}
	l.put(shapes.Total(squares[:]))
	l.put(int(bits.RotateLeft32(uint32(grid), 30)))
	l.put(int(int8(1)<<grid) + int(^custom>>1) + -grid>>(grid+60))
	y := float64(grid) - 2.5
	l.put(int(math.Round(y)) + 100*int(math.RoundToEven(y)) + 10000*int(math.Copysign(3, y)))
	l.putBool(math.IsInf(math.Max(math.NaN(), math.Inf(grid-3)), 1))
	l.putBool(math.IsNaN(math.Sqrt(y)))
	l.put(int(math.Float32bits(float32(math.Sqrt(float64(float32(grid)))))))
}

//weft:kernel
func jumps(_ kernels.Thread, out []int, x int) {
	l := log{out: out}
	for i := range 6 {
		i *= 2 // the loop does not notice
		l.put(i)
	}
	var last uint8
	for last = range uint8(x) {
	}
	l.put(int(last))
	for a := 0; bump(&a) < 40+x; bump(&a) {
		if a == 30 {
			continue
		}
		l.put(a)
	}
	a := 0
choice:
	switch x {
	default:
		l.put(-1)
		fallthrough
	case 1, bump(&a) - 8, bump(&a) - 17:
		for {
			if a++; a%4 == 0 {
				break choice
			}
		}
	case 4:
		return
	}
	l.put(a)
}

//weft:kernel
func mixed[From int8 | ~float32, To kernels.Float](_ kernels.Thread, out []To, in []From, bias From) {
	for i, x := range in {
		out[i] = To(x*3+bias) * To(0.1)
	}
}

//weft:kernel
func inner(_ kernels.Thread, out []int, from, at int) { out[from:6][1:][at] = 1 }
