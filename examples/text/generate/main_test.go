package main

import (
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/weft/weft/internal/hub/hubtest"
	"github.com/weft/weft/tensor"
)

type fixtures struct {
	Texts          []string
	BPE            [][]int64
	Prompt, Greedy string
}

func expected(t *testing.T) (want fixtures) {
	data, err := os.ReadFile("../testdata/expected.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &want))
	require.NotEmpty(t, want.Texts)
	return want
}

func TestTokensAgreeWithPython(t *testing.T) {
	want, vocabulary := expected(t), codec.NewR50kBase()
	for i, text := range want.Texts {
		got, err := encode(vocabulary, text)
		require.NoError(t, err)
		assert.Equal(t, want.BPE[i], got, "%q", text)
	}
}

func TestOnlyWholeCharactersAreWritten(t *testing.T) {
	var out strings.Builder
	w := wholeCharacters(&out)
	for _, step := range [][2]string{{"a\xf0\x9f", "a"}, {"\x8e", "a"}, {"\x89b\xff", "a🎉b\ufffd"}, {"\xc3", "a🎉b\ufffd"}} {
		_, err := io.WriteString(w, step[0])
		require.NoError(t, err)
		assert.Equal(t, step[1], out.String())
	}
	require.NoError(t, w.Close())
	assert.Equal(t, "a🎉b\ufffd\ufffd", out.String())
}

func TestSamplesFollowTheSoftmaxOfTheBest(t *testing.T) {
	const draws, temperature = 4000, 0.5
	var logits []float32
	for _, weight := range []float64{3, 0.9, 6, 1} {
		logits = append(logits, float32(temperature*math.Log(weight)))
	}
	choose, shares := tensor.Compile(sampler(temperature, 3, tensor.NewRand(1))), make([]float64, 4)
	for range draws {
		token, err := choose(tensor.From(logits)).Item()
		require.NoError(t, err)
		shares[token] += 1.0 / draws
	}
	assert.InDeltaSlice(t, []float64{0.3, 0, 0.6, 0.1}, shares, 0.025)
}

func TestGenerate(t *testing.T) {
	hubtest.File(t, "distilbert/distilgpt2", "config.json")
	folder, want := filepath.Dir(hubtest.File(t, "distilbert/distilgpt2", "model.safetensors")), expected(t)
	generate := func(tokens int, temperature float64, seed uint64) string {
		var out strings.Builder
		s := settings{device: "cpu", model: folder, tokens: tokens, topK: 40, temperature: temperature, seed: seed}
		require.NoError(t, s.run(&out, []string{want.Prompt}))
		return out.String()
	}
	assert.Equal(t, want.Greedy+"\n", generate(32, 0, 0))
	sampled := generate(6, 1, 1)
	assert.Equal(t, sampled, generate(6, 1, 1))
	assert.NotEqual(t, sampled, generate(6, 1, 2))
}
