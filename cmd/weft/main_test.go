package main

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/conformance"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

func weft(line string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(strings.Fields(line), &out, &errs)
	return status, out.String(), errs.String()
}

// load reads a file as an input.
func load(t *testing.T, word string) tensor.Any {
	t.Helper()
	path, name := splitInput(word)
	f, err := formatOf(path)
	require.NoError(t, err)
	inputs, err := f.load(&job{}, path, name)
	require.NoError(t, err)
	return inputs[0]
}

// enterFolder moves to a new folder with a few inputs.
func enterFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	a, b := tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3), tensor.From([]float32{7, 8, 9, 10, 11, 12}, 3, 2)
	require.NoError(t, npy.Save("a.npy", a))
	require.NoError(t, npy.Save("year=2020.NPY", a))
	require.NoError(t, npy.Save("-a.npy", a))
	require.NoError(t, npy.SaveNPZ("b.npz", map[string]tensor.Any{"b": b}))
	require.NoError(t, npy.SaveNPZ("both.npz", map[string]tensor.Any{"a": a, "b": b}))
	require.NoError(t, os.WriteFile("text.npy", []byte("1,2,3\n"), 0o600))
}

func TestOp(t *testing.T) {
	enterFolder(t)
	product := []float32{58, 64, 139, 154}
	for _, c := range []struct {
		line, output string
		shape        tensor.Shape
		want         []float32
	}{
		{"op matmul a.npy b.npz -o y.npy", "y.npy", tensor.Shape{2, 2}, product},
		{"op --device=cpu matmul -o y.npz both.npz:a both.npz:b", "y.npz:arr_0", tensor.Shape{2, 2}, product},
		{"--device cpu op reduce_sum a.npy axes=0,1 -o y.npy keepdims=true", "y.npy", tensor.Shape{1, 1}, []float32{21}},
		{"op reduce_max year=2020.NPY axes=-1 --o y.npy", "y.npy", tensor.Shape{2}, []float32{3, 6}},
		{"op transpose -o y.npy -- -a.npy", "y.npy", tensor.Shape{3, 2}, []float32{1, 4, 2, 5, 3, 6}},
		{"op elementwise_add y.npy y.npy -o y.npy", "y.npy", tensor.Shape{3, 2}, []float32{2, 8, 4, 10, 6, 12}},
	} {
		status, _, stderr := weft(c.line)
		require.Zero(t, status, "%s: %s", c.line, stderr)
		y := load(t, c.output)
		got, err := tensor.As[float32](y).Data()
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.line)
		assert.Equal(t, c.shape, y.Shape(), c.line)
	}
}

func TestMistakes(t *testing.T) {
	enterFolder(t)
	require.NoError(t, os.WriteFile("y.npy", []byte("earlier"), 0o600))
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"", 2, "Commands:"},
		{"frobnicate", 2, `unknown command "frobnicate"`},
		{"kernels extra", 2, `unexpected argument "extra"`},
		{"op -o y.npy", 2, "no kernel"},
		{"op relu a.npy", 2, "-o"},
		{"op relu a.npy -o y.npy --fast", 2, "-fast"},
		{"op relu a.npy -o y.txt", 2, ".npy, .npz"},
		{"op softmax a.npy axis=0 axis=1 -o y.npy", 2, "twice"},
		{"op rleu a.npy -o y.npy", 1, "reduce_sum"},
		{"op reduce_sum a.npy axis=0 -o y.npy", 1, "keepdims"},
		{"op relu missing.npy -o y.npy", 1, "missing.npy"},
		{"op relu text.npy -o y.npy", 1, "not a valid NumPy file"},
		{"op relu both.npz -o y.npy", 1, "both.npz:a"},
		{"op relu a.npy:x -o y.npy", 1, "no named arrays"},
		{"op matmul a.npy a.npy -o y.npy", 1, "(2, 3)"},
		{"op relu a.npy -o y.npy --device abacus", 1, "abacus"},
		{"op relu a.npy -o nowhere/y.npy", 1, "nowhere"},
		{"selftest --device abacus", 1, "abacus"},
		{"selftest no-such-case", 2, "no case"},
	} {
		assertRefused(t, c.line, c.status, c.want)
	}
	kept, err := os.ReadFile("y.npy")
	require.NoError(t, err)
	assert.Equal(t, "earlier", string(kept))
}

func TestSeveralResultsNeedAnArchive(t *testing.T) {
	t.Chdir(t.TempDir())
	results := []tensor.Any{tensor.Scalar[int8](1), tensor.Scalar[float64](2)}
	require.ErrorContains(t, formats[".npy"].save(&job{}, "y.npy", results), ".npz")
	require.NoError(t, formats[".npz"].save(&job{}, "y.npz", results))
	second := load(t, "y.npz:arr_1")
	require.Equal(t, tensor.Float64, second.DType())
}

func TestHelp(t *testing.T) {
	lines := map[string]string{"--help": "Commands:", "-h": "Commands:", "help": "Commands:", "op relu a.npy -h": "axes=0,2"}
	for _, c := range commands {
		lines[c.name+" --help"], lines["help "+c.name] = "Usage: weft "+c.name, c.summary
	}
	for line, want := range lines {
		status, stdout, stderr := weft(line)
		assert.Zero(t, status, line)
		assert.Contains(t, stdout, want, line)
		assert.Empty(t, stderr, line)
	}
}

func TestLists(t *testing.T) {
	status, stdout, _ := weft("kernels")
	assert.Zero(t, status)
	assert.Equal(t, ops.Kernels(), strings.Split(strings.TrimSuffix(stdout, "\n"), "\n"))
	status, stdout, _ = weft("devices")
	assert.Zero(t, status)
	assert.Regexp(t, "(?m)^cpu", stdout)
}

func TestSelftest(t *testing.T) {
	status, stdout, stderr := weft("selftest -v ^" + regexp.QuoteMeta(strings.Fields(conformance.Cases()[0].Name)[0]))
	require.Zero(t, status, stdout+stderr)
	assert.Contains(t, stdout, "ok   "+conformance.Cases()[0].Name)

	dev, err := backends.Open("cpu")
	require.NoError(t, err)
	var out strings.Builder
	err = selftest(dev, []conformance.Case{
		{Name: "wrong", Run: func(*backends.Device) error { return errors.New("3, not 4") }},
		{Name: "broken", Run: func(*backends.Device) error { panic("no such tile") }},
		{Name: "right", Run: func(*backends.Device) error { return nil }},
	}, false, &out)
	require.EqualError(t, err, "2 of 3 cases failed")
	assert.Contains(t, out.String(), "FAIL wrong: 3, not 4\nFAIL broken: panic: no such tile\n1 passed, 2 failed")
}

// assertRefused runs a command line that must fail with a message for users, and print nothing else.
func assertRefused(t *testing.T, line string, wantStatus int, want string) {
	t.Helper()
	status, stdout, stderr := weft(line)
	assert.Equal(t, wantStatus, status, line)
	assert.Contains(t, stderr, want, line)
	assert.NotContains(t, stderr, ".go:", line)
	assert.Empty(t, stdout, line)
}
