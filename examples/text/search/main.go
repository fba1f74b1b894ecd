// Search finds the lines of a text file that are nearest in meaning to a query, with MiniLM. The
// first run downloads 91 MB. Without a query it answers each line of its input.
//
//	cd examples/text
//	go run ./search notes.txt "how do I get my money back?"
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/weft/weft/backends"
	_ "github.com/weft/weft/backends/all" // the GPUs; the CPU needs no import
	"github.com/weft/weft/examples/internal/program"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

type settings struct {
	device, model string
	onnx          bool
	top, batch    int
}

func main() {
	var s settings
	flag.StringVar(&s.device, "device", "auto", program.DeviceHelp)
	flag.StringVar(&s.model, "model", "", "a `folder`, or a name at huggingface.co (default "+miniLM+", or with -onnx "+miniLMExport+")")
	flag.BoolVar(&s.onnx, "onnx", false, "run the model's onnx/model.onnx, in place of its config.json and model.safetensors")
	flag.IntVar(&s.top, "top", 3, "how many lines to list")
	flag.IntVar(&s.batch, "batch", 16, "how many lines to embed at once")
	program.Main("search", "FILE [QUERY]", func(args []string) error { return s.run(os.Stdin, os.Stdout, args) })
}

func (s settings) run(in io.Reader, out io.Writer, args []string) error {
	switch {
	case len(args) == 0:
		return program.ErrUsage
	case s.top < 1 || s.batch < 1:
		return errors.New("-top and -batch are 1 or more")
	}
	dev, err := backends.Open(s.device)
	if err != nil {
		return err
	}
	defer dev.Close()
	lines, err := readLines(args[0])
	if err != nil {
		return err
	}
	e, err := s.loadEmbedder(dev)
	if err != nil {
		return err
	}
	x, err := newIndex(e, lines, s.batch)
	if err != nil {
		return err
	}
	if len(args) > 1 {
		return x.search(out, strings.Join(args[1:], " "), s.top)
	}
	queries := bufio.NewScanner(in)
	for queries.Scan() {
		if err := x.search(out, queries.Text(), s.top); err != nil {
			return err
		}
		fmt.Fprintln(out)
	}
	return queries.Err()
}

type line struct {
	number int
	text   string
	tokens []int
}

// readLines returns the lines of a file that are not blank.
func readLines(path string) (lines []line, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, text := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		if text = strings.TrimSpace(text); text != "" {
			lines = append(lines, line{number: i + 1, text: text})
		}
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s has no text", path)
	}
	return lines, nil
}

// index has a row of vectors for each of its lines.
type index struct {
	embedder
	lines   []line
	vectors tensor.Tensor[float32]
}

func newIndex(e embedder, lines []line, batchSize int) (x index, err error) {
	for i := range lines {
		if lines[i].tokens, err = e.encode(lines[i].text); err != nil {
			return x, err
		}
	}
	// Lines of like length need little padding.
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(len(a.tokens), len(b.tokens)) })
	var parts []tensor.Tensor[float32]
	for batch := range slices.Chunk(lines, batchSize) {
		var sequences [][]int
		for _, l := range batch {
			sequences = append(sequences, l.tokens)
		}
		part, err := e.embed(pad(sequences))
		if err = cmp.Or(err, tensor.Eval(context.Background(), part)); err != nil {
			return x, err
		}
		parts = append(parts, part)
	}
	x = index{e, lines, ops.Concat(0, parts...)}
	return x, tensor.Eval(context.Background(), x.vectors)
}

// search prints the best lines, each after its cosine with the query and its number.
func (x index) search(out io.Writer, query string, top int) error {
	tokens, err := x.encode(query)
	if err != nil {
		return err
	}
	vector, err := x.embed(pad([][]int{tokens}))
	if err != nil {
		return err
	}
	best, positions := ops.TopK(ops.MatMul(x.vectors, vector.Flatten()), min(top, len(x.lines)))
	scores, scoresErr := best.Data()
	rows, rowsErr := positions.Data()
	if err := cmp.Or(scoresErr, rowsErr); err != nil {
		return err
	}
	for i, row := range rows {
		fmt.Fprintf(out, "%6.3f  %d: %.200s\n", scores[i], x.lines[row].number, x.lines[row].text)
	}
	return nil
}
