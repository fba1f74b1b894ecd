package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func assertInfo(t *testing.T, wants map[string]string) {
	t.Helper()
	for files, want := range wants {
		status, stdout, stderr := weft("info " + files)
		assert.Zero(t, status, stderr)
		assert.Equal(t, want, stdout, files)
	}
}

func TestInfoOfModelsAndArrays(t *testing.T) {
	enterModelFolder(t)
	assertInfo(t, map[string]string{
		"one.onnx":       "input   x      float32  (batch, 3)\noutput  x/out  float32  (batch, 3)\n",
		"a.npy":          "float32  (2, 3)\n",
		"a.npy x.npy":    "a.npy:\nfloat32  (2, 3)\n\nx.npy:\nfloat32  (1, 3)\n\n",
		"both.npz":       "a  float32  (2, 3)\nb  float32  (3, 2)\narrays: 2, elements: 12, bytes: 48\n",
		"in.safetensors": "metadata note: \"a\\nb\"\nx    float32  (1, 3)\ny:0  float32  (1, 3)\narrays: 2, elements: 6, bytes: 24\n",
	})
}

func TestInfoOfMedia(t *testing.T) {
	enterMediaFolder(t)
	assertInfo(t, map[string]string{
		"a.png":       "uint8  (1, 2, 3)\n",
		"a.wav":       "channels  1\nframes    4\nrate      8000 Hz\nlength    0.001 s\nencoding  pcm16\n",
		"a.y4m":       "width   4\nheight  2\nframes  2\nlayout  420mpeg2\nbits    8\nrange   full\ntags    F30000:1001\n",
		"mono.y4m":    "width   2\nheight  1\nframes  1\nlayout  mono10\nbits    10\nrange   limited\n",
		"invert.cube": "table  (2, 3)\n",
	})
	status, stdout, stderr := weft("info cut.y4m a.png")
	assert.Equal(t, 1, status)
	assert.Regexp(t, "cut.y4m: .* cut short", stderr)
	assert.Equal(t, "a.png:\nuint8  (1, 2, 3)\n\n", stdout)
}
