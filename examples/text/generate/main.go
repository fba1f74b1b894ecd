// Generate continues a text with GPT-2, and prints each character as soon as it is whole. The first
// run downloads 353 MB.
//
//	cd examples/text
//	go run ./generate -temperature 0.8 -seed 7 "The old lighthouse keeper"
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tiktoken-go/tokenizer/codec"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weft/weft/backends"
	_ "github.com/weft/weft/backends/all" // the GPUs; the CPU needs no import
	"github.com/weft/weft/examples/internal/program"
	"github.com/weft/weft/internal/models"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// endOfText is the last of GPT-2's tokens. It stands between documents.
const endOfText = 50256

type settings struct {
	device, model string
	tokens, topK  int
	temperature   float64
	seed          uint64
}

func main() {
	var s settings
	flag.StringVar(&s.device, "device", "auto", program.DeviceHelp)
	flag.StringVar(&s.model, "model", "distilbert/distilgpt2", "a `folder` with config.json and model.safetensors, or a name at huggingface.co")
	flag.IntVar(&s.tokens, "tokens", 64, "the most tokens to add")
	flag.Float64Var(&s.temperature, "temperature", 0.8, "how freely to sample; 0 always takes the likeliest token")
	flag.IntVar(&s.topK, "top-k", 40, "how many of the likeliest tokens to sample from")
	flag.Uint64Var(&s.seed, "seed", 0, "the seed of the sampling")
	program.Main("generate", "PROMPT", func(words []string) error { return s.run(os.Stdout, words) })
}

func (s settings) run(out io.Writer, words []string) error {
	switch {
	case len(words) == 0:
		return program.ErrUsage
	case s.tokens < 1 || s.topK < 1 || !(s.temperature >= 0):
		return errors.New("-tokens and -top-k are 1 or more, and -temperature 0 or more")
	}
	dev, err := backends.Open(s.device)
	if err != nil {
		return err
	}
	defer dev.Close()
	model, err := load(s.model, dev)
	if err != nil {
		return err
	}
	vocabulary, text := codec.NewR50kBase(), strings.Join(words, " ")
	prompt, err := encode(vocabulary, text)
	if err != nil {
		return err
	}
	choose := models.Greedy[float32]
	if s.temperature > 0 {
		choose = sampler(s.temperature, s.topK, tensor.NewRand(s.seed))
	}

	w := wholeCharacters(out)
	for token, err := range model.Generate(prompt, s.tokens, tensor.Compile(choose)) {
		if err != nil {
			return err
		}
		if token == endOfText {
			break
		}
		piece, err := vocabulary.Decode([]uint{uint(token)})
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, text+piece); err != nil {
			return err
		}
		text = "" // the prompt goes out with the first token, so that one that is refused is not printed
	}
	_, err = fmt.Fprintln(w, text)
	return cmp.Or(err, w.Close())
}

func load(source string, dev *backends.Device) (*models.GPT2[float32], error) {
	config, err := program.Config[models.GPT2Config](source)
	if err != nil {
		return nil, err
	}
	if config.Vocabulary != endOfText+1 {
		return nil, fmt.Errorf("%s has a vocabulary of %d tokens, which is not GPT-2's", source, config.Vocabulary)
	}
	weights, err := program.Weights(source)
	if err != nil {
		return nil, err
	}
	model := models.NewGPT2[float32](config)
	return model, cmp.Or(model.Load(weights), nn.Move(model, dev))
}

// encode returns the tokens of a prompt. An empty one starts a new document.
func encode(vocabulary *codec.Codec, text string) (prompt []int64, err error) {
	if text == "" {
		return []int64{endOfText}, nil
	}
	ids, _, err := vocabulary.Encode(text)
	for _, id := range ids {
		prompt = append(prompt, int64(id))
	}
	return prompt, err
}

// sampler draws one of the k likeliest tokens. The largest of logits plus Gumbel noise is a draw
// from their softmax.
func sampler(temperature float64, k int, r *tensor.Rand) func(tensor.Tensor[float32]) tensor.Tensor[int64] {
	return func(logits tensor.Tensor[float32]) tensor.Tensor[int64] {
		best, tokens := ops.TopK(logits, min(k, logits.Dim(0)))
		noise := ops.Log(ops.Log(tensor.Uniform[float32](r, best.Dim(0))).Neg()).Neg()
		return ops.Take(tokens, ops.ArgMax(best.Add(noise.MulScalar(temperature))), 0)
	}
}

// wholeCharacters holds back the first bytes of a character, which a token may end in, until the
// rest has come. It replaces what is not UTF-8.
func wholeCharacters(out io.Writer) io.WriteCloser {
	return transform.NewWriter(out, unicode.UTF8.NewDecoder())
}
