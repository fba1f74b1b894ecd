// Package program holds what the examples that run published models share.
package program

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/weft/weft/internal/hub"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/safetensors"
)

// DeviceHelp describes the flag -device.
const DeviceHelp = `cpu, auto, or a device that "weft devices" lists`

// ErrUsage makes [Main] print how the program is used.
var ErrUsage = errors.New("wrong arguments")

// Main parses the flags and calls run with the other arguments. It exits with 1 if that fails.
func Main(name, arguments string, run func(args []string) error) {
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: %s [flags] %s\n", name, arguments)
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(flag.Args()); errors.Is(err, ErrUsage) {
		flag.Usage()
		os.Exit(2)
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

// File returns the path of one of a model's files. source is a folder, or a name at huggingface.co.
func File(source, name string) (string, error) {
	return hub.File(context.Background(), source, name, os.Stderr)
}

// Weights maps a model's model.safetensors.
func Weights(source string) (map[string]tensor.Any, error) {
	path, err := File(source, "model.safetensors")
	if err != nil {
		return nil, err
	}
	return safetensors.Load(path)
}

// Config decodes a model's config.json.
func Config[C any](source string) (config C, err error) {
	path, err := File(source, "config.json")
	if err != nil {
		return config, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return config, err
	}
	if err := json.Unmarshal(data, &config); err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}
