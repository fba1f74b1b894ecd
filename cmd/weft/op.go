package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"regexp"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func opDetails() string {
	return `
A file's extension gives its type: ` + extensions() + `. FILE.npz:NAME is one array of an archive.
Several results go to one .npz, as arr_0, arr_1 and so on. A list is written axes=0,2.
"weft kernels" lists the kernels, and a wrong input or parameter lists what a kernel takes.

Examples:
  weft op matmul a.npy b.npy -o product.npy --device cuda
  weft op reduce_sum x.npy axes=0,2 keepdims=true -o sums.npy
  weft op conv2d image.npy layer.npz:weight layer.npz:bias padding=1 -o features.npy
`
}

func declareOp(flags *flag.FlagSet) action {
	output := flags.String("o", "", "the `file` to write")
	device := deviceFlag(flags, "cpu")
	return func(words []string, _ io.Writer) error {
		switch {
		case len(words) == 0:
			return usagef(`no kernel is named; "weft kernels" lists them`)
		case *output == "":
			return usagef("no output is named; give it with -o")
		}
		err := runOp(words[0], words[1:], *output, *device)
		// The place in this program's source would mean nothing to its user.
		if located := (*tensor.Error)(nil); errors.As(err, &located) {
			plain := *located
			plain.Op, plain.File = words[0], ""
			return &plain
		}
		return err
	}
}

func runOp(kernel string, words []string, output, device string) error {
	outputFormat, err := formatOf(output)
	if err != nil {
		return err
	}
	paths, params, err := splitWords(words)
	if err != nil {
		return err
	}
	dev, err := backends.Open(device)
	if err != nil {
		return err
	}
	defer dev.Close()

	var inputs []tensor.Any
	for _, path := range paths {
		input, err := loadInput(path)
		if err != nil {
			return err
		}
		inputs = append(inputs, tensor.Move(input, dev))
	}
	results, err := ops.Run(kernel, inputs, params)
	if err != nil {
		return err
	}
	if err := tensor.Eval(context.Background(), results...); err != nil {
		return err
	}
	return outputFormat.save(output, results)
}

var parameter = regexp.MustCompile(`^(\w+)=(.*)$`)

// splitWords separates inputs from parameters. A file that exists is an input even if its path
// looks like a parameter, as year=2020/x.npy does.
func splitWords(words []string) (inputs []string, params map[string]any, err error) {
	params = map[string]any{}
	for _, word := range words {
		m := parameter.FindStringSubmatch(word)
		path, _ := splitInput(word)
		if _, err := os.Stat(path); m == nil || err == nil {
			inputs = append(inputs, word)
			continue
		}
		if _, twice := params[m[1]]; twice {
			return nil, nil, usagef("the parameter %s is given twice", m[1])
		}
		params[m[1]] = m[2]
	}
	return inputs, params, nil
}
