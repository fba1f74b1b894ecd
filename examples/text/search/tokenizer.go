package main

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sugarme/tokenizer"
	"github.com/sugarme/tokenizer/normalizer"
	"github.com/sugarme/tokenizer/pretrained"
	"golang.org/x/text/unicode/norm"

	"github.com/weft/weft/tensor"
)

// maxTokens is as much of a text as sentence-transformers lets the model read.
const maxTokens = 256

// wordPiece is the tokenizer of an uncased BERT.
type wordPiece struct{ library *tokenizer.Tokenizer }

func loadWordPiece(path string) (w wordPiece, err error) {
	defer func() {
		if recover() != nil { // as the library does where a field is missing
			err = fmt.Errorf("%s is not a tokenizer", path)
		}
	}()
	library, err := pretrained.FromFile(path)
	if err != nil {
		return w, fmt.Errorf("%s: %w", path, err)
	}
	if n, ok := library.GetNormalizer().(*normalizer.BertNormalizer); !ok || !n.Lowercase {
		return w, fmt.Errorf("%s is not the tokenizer of an uncased BERT", path)
	}
	library.WithNormalizer(nil) // it leaves accents on, and so loses every word that has one
	library.WithTruncation(nil)
	library.WithPadding(nil)
	return wordPiece{library}, nil
}

// encode returns the tokens of the start of a text, between [CLS] and [SEP].
func (w wordPiece) encode(text string) ([]int, error) {
	words := strings.Fields(normalise(text))
	words = words[:min(len(words), maxTokens)] // each is a token or more
	encoding, err := w.library.EncodeSingle(strings.Join(words, " "), true)
	if err != nil {
		return nil, err
	}
	ids := encoding.Ids
	if len(ids) > maxTokens {
		ids = append(ids[:maxTokens-1], ids[len(ids)-1])
	}
	return ids, nil
}

// normalise lowers the case, drops accents and control characters, and sets ideographs apart.
func normalise(text string) string {
	var b strings.Builder
	for _, r := range norm.NFD.String(text) {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			b.WriteByte(' ')
		case r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Mn):
		case unicode.Is(unicode.Unified_Ideograph, r):
			b.WriteString(" " + string(r) + " ")
		default:
			b.WriteRune(unicode.ToLower(r))
		}
	}
	return b.String()
}

// pad returns sequences as a batch, and the mask that is false for its padding. The length is a
// multiple of 8, since each new shape takes a plan.
func pad(sequences [][]int) (ids tensor.Tensor[int64], mask tensor.Tensor[bool]) {
	length := 0
	for _, s := range sequences {
		length = max(length, (len(s)+7)/8*8)
	}
	tokens, present := make([]int64, len(sequences)*length), make([]bool, len(sequences)*length)
	for i, s := range sequences {
		for j, id := range s {
			tokens[i*length+j], present[i*length+j] = int64(id), true
		}
	}
	return tensor.From(tokens, len(sequences), length), tensor.From(present, len(sequences), length)
}
