package gen

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/cmd/weft/internal/load"
)

const preamble = `package a

import (
	"fmt"
	"strconv"

	"github.com/x448/float16"

	"WEFT/kernels"
)

var table [4]int

type list struct{ next *list }

`

// Each is one line: the body of a kernel, or a whole declaration if it starts with func.
var refusals = []struct{ code, reason string }{
	{`go func() {}()`, "cannot start a goroutine"},
	{`defer t.Barrier()`, "cannot use defer"},
	{`again: goto again`, "cannot use goto"},
	{`select {}`, "cannot use channels"},
	{`var c chan int; c <- 1`, "cannot use the type chan int|cannot use channels"},
	{`var m map[int]int; s[0] = m[0]`, "cannot use the type map[int]int"},
	{`x := "text"; s[0] = len(x)`, "cannot use the type string"},
	{`z := complex64(1); _ = z`, "cannot use the type complex64"},
	{`var x any = n; _ = x`, "cannot use the type any"},
	{`switch any(n).(type) {}`, "cannot use a type switch"},
	{`var l list; _ = l`, "recursive type"},
	{`f := func() {}; _ = f`, "cannot use a function as a value"},
	{`func() {}()`, "only declared functions"},
	{`kernels.Thread.Barrier(t)`, "method expression"},
	{`s = make([]int, n)`, "cannot allocate with make"},
	{`s = append(s, 1)`, "cannot allocate with append"},
	{`s[0] = []int{1}[0]`, "cannot allocate"},
	{`panic(n)`, "cannot call panic"},
	{`fmt.Println(n)`, "cannot call fmt.Println, which is variadic"},
	{`strconv.Itoa(n)`, "strconv.Itoa cannot be used in a kernel"},
	{`s[0] = table[n]`, "package's variable table"},
	{`s[0] = missing`, "undefined: missing"},
	{`if s == nil {}`, "cannot use nil here"},
	{`s, r = r, s`, "stays within one array or parameter"},
	{`var x []int; x[0] = 1`, "this slice is nil"},
	{`var x []int; for range n { var a [2]int; x = a[:] }; _ = len(x)`, "cannot outlive"},
	{`p := &s[0]; p = &s[1]; *p = 1`, "pointer is set only where it is declared"},
	{`var p *int; *p = 1`, "this pointer is nil"},
	{`var rows [2][]int; _ = rows`, "made of numbers and bools"},
	{`var a [1 << 20][1 << 10]int8; _ = a`, "at most 16777216 elements"},
	{`_ = [2]int(s)`, "cannot convert this []int"},
	{`h[0] += h[1]`, "integer of its bits"},
	{`s[0] = int(float32(h[0]))`, "integer of its bits"},
	{`h[0] = float16.Float16(n)`, "use float16.Fromfloat32"},
	{`_ = kernels.Shared[int](t, n)`, "length of shared memory must be made of"},
	{`_ = kernels.Shared[int](t, -1)`, "negative"},
	{`if n > 0 { _ = kernels.Shared[int](t, 4) }`, "inside a loop or a branch"},
	{`kernels.AtomicAdd(&n, 1)`, "element of a slice parameter or of shared memory"},
	{`var a [2]int; kernels.AtomicAdd(&a[0], 1)`, "element of a slice parameter or of shared memory"},
	{`var a kernels.SumTile; b := a; b.Fill(t, 0)`, "tile cannot be copied"},
	{`var a kernels.SumTile; var x [256]float32; a.Store(t, x[:], 16)`, "in a slice parameter or in shared memory"},
	{`var u kernels.Thread; u.Barrier()`, "the one that the kernel was given"},
	{`if t.Index().X < n { t.Barrier() }`, "only some threads of a block may reach this barrier"},
	{`if t.Global().X >= n { return }; t.Barrier()`, "only some threads of a block may reach this barrier"},
	{`for range s[t.Index().Y] { t.Barrier() }`, "only some threads of a block may reach this barrier"},
	{`if t.Lane() == 0 { s[0] = kernels.SubgroupSum(t, n) }`, "only some threads of a subgroup"},
	{`defer t.Barrier(); if table[0] > 0 { panic(1) }`, "defer|table|panic"},
	{`func NAME(t kernels.Thread) { NAME(t) }`, "cannot be recursive"},
	{`func NAME(s []int) {}`, "first parameter must be a kernels.Thread"},
	{`func NAME(t kernels.Thread) int { return 0 }`, "cannot have results"},
	{`func NAME(t kernels.Thread, s ...int) {}`, "cannot be variadic"},
	{`func (list) NAME(t kernels.Thread) {}`, "not a method"},
	{`func NAME(t kernels.Thread, d kernels.Dim) { panic(d) }`, "slices, numbers or bools|cannot call panic"},
	{`func NAME(t kernels.Thread, s []uint) {}`, "a tensor's element type"},
	{`func NAME[T string](t kernels.Thread, s []T) {}`, "must allow some of a tensor's element types"},
	{`func NAME[A, B, C any](t kernels.Thread) {}`, "at most 256 combinations"},
	{`func NAME(t kernels.Thread, s []int) { twice30(s) }`, "too large once its calls are inlined"},
}

func TestEveryMistakeIsReportedWithItsLine(t *testing.T) {
	source, want := preamble+"func twice0(s []int) { s[0]++ }\n", map[int]string{}
	for i := range 30 {
		source += fmt.Sprintf("func twice%d(s []int) { twice%d(s); twice%[2]d(s) }\n", i+1, i)
	}
	add := func(line, reason string) {
		if source += line + "\n"; reason != "" {
			want[strings.Count(source, "\n")] = reason
		}
	}
	for i, r := range refusals {
		if !strings.HasPrefix(r.code, "func ") {
			r.code = "func NAME(t kernels.Thread, s, r []int, h []float16.Float16, n int) { " + r.code + " }"
		}
		add("//weft:kernel", "")
		add(strings.ReplaceAll(r.code, "NAME", fmt.Sprint("k", i)), r.reason)
	}
	for i, r := range []struct{ directive, reason string }{
		{"//weft:kernal", "unknown directive"},
		{"//weft:kernel fast", "unknown option"},
		{"//weft:kernel const=s", "does not name a scalar parameter"},
		{"//weft:kernel const=m", "does not name a scalar parameter"},
	} {
		add(r.directive, r.reason)
		add(fmt.Sprintf("func d%d(t kernels.Thread, s []int, n int) {}", i), "")
	}
	add("//weft:kernel", "directly above a function")

	m := newModule(t, map[string]string{"a.go": source})
	err := m.generate()
	require.Error(t, err)
	assert.NoFileExists(t, m.path(load.Generated))
	got := map[int]string{}
	for message := range strings.Lines(err.Error()) {
		var line int
		_, err := fmt.Sscanf(message, "a.go:%d:", &line)
		require.NoError(t, err, message)
		got[line] += message
		assert.Contains(t, want, line, message)
	}
	lines := slices.Collect(strings.Lines(source))
	for line, reasons := range want {
		for reason := range strings.SplitSeq(reasons, "|") {
			assert.Contains(t, got[line], reason, lines[line-1])
		}
	}
}
