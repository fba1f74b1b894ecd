package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/hub/hubtest"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

type fixtures struct {
	Texts, Lines []string
	WordPiece    [][]int
	Query        string
	Vectors      [][]float32
}

func expected(t *testing.T) (want fixtures) {
	data, err := os.ReadFile("../testdata/expected.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &want))
	require.NotEmpty(t, want.Texts)
	return want
}

// published returns the settings that run one form of MiniLM from a folder.
func published(t *testing.T, onnx bool) settings {
	repo, files := miniLM, []string{"config.json", "model.safetensors"}
	if onnx {
		repo, files = miniLMExport, []string{"onnx/model.onnx"}
	}
	for _, name := range files {
		hubtest.File(t, repo, name)
	}
	return settings{device: "cpu", model: filepath.Dir(hubtest.File(t, repo, "tokenizer.json")), onnx: onnx, top: 2, batch: 2}
}

func TestTokensAgreeWithPython(t *testing.T) {
	w, err := loadWordPiece(hubtest.File(t, miniLM, "tokenizer.json"))
	require.NoError(t, err)
	want := expected(t)
	for i, text := range want.Texts {
		got, err := w.encode(text)
		require.NoError(t, err)
		assert.Equal(t, want.WordPiece[i], got, "%q", text)
	}
}

func TestOtherTokenizersAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokenizer.json")
	for text, want := range map[string]string{
		`{"model": {"type": "WordPiece"}}`:                                              "not a tokenizer",
		`{"model": {"type": "WordPiece", "unk_token": "[UNK]", "vocab": {"[UNK]": 0}}}`: "uncased BERT",
		`{"model"`: "unexpected EOF",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := loadWordPiece(path)
		assert.ErrorContains(t, err, want)
	}
}

func TestVectorsAgreeWithPyTorch(t *testing.T) {
	cpu, err := backends.Open("cpu")
	require.NoError(t, err)
	want := expected(t)
	for name, onnx := range map[string]bool{"nn": false, "onnx": true} {
		t.Run(name, func(t *testing.T) {
			e, err := published(t, onnx).loadEmbedder(cpu)
			require.NoError(t, err)
			var lines []line
			for i, text := range want.Lines {
				lines = append(lines, line{number: i, text: text})
			}
			x, err := newIndex(e, lines, 2)
			require.NoError(t, err)
			for row, l := range x.lines {
				cosine, err := ops.Sum(x.vectors.Slice(tensor.At(row)).Mul(tensor.From(want.Vectors[l.number]))).Item()
				require.NoError(t, err)
				assert.InDelta(t, 1, cosine, 1e-5, l.text)
			}
		})
	}
}

func TestSearch(t *testing.T) {
	s, want, path := published(t, false), expected(t), filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+strings.Join(want.Lines[:4], "\r\n\r\n")), 0o600))
	var out strings.Builder
	require.NoError(t, s.run(strings.NewReader(want.Query+"\na French dessert\n"), &out, []string{path}))
	assert.Regexp(t, `^ 0\.\d+  1: Refunds.*\n 0\.\d+  7: A parcel.*\n\n 0\.\d+  5: Crème brûlée\n`, out.String())

	require.NoError(t, os.WriteFile(path, []byte(" \n"), 0o600))
	assert.ErrorContains(t, s.run(nil, &out, []string{path, "query"}), "has no text")
}
