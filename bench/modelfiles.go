package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// The endings of a model's files, which pypeers/networks.py writes and describes.
const weightsFile, caseFile, onnxFile = ".safetensors", ".case.safetensors", ".onnx"

var errNoFiles = errors.New("no files")

// modelFiles is the folder from which every side reads the models.
type modelFiles struct {
	folder string
	writer []string         // a command that takes the folder and a model's name
	failed map[string]error // the models whose writer failed, and is not tried again
}

func (m *modelFiles) path(model, ending string) string { return filepath.Join(m.folder, model+ending) }

// check returns an error if a file that the workload reads is not there.
func (m *modelFiles) check(w workload) error {
	if !isModel(w) {
		return nil
	}
	endings := []string{weightsFile, caseFile}
	if w.ONNX {
		endings = append(endings, onnxFile)
	}
	for _, ending := range endings {
		if _, err := os.Stat(m.path(w.Kind, ending)); err != nil {
			return fmt.Errorf("%w for %s (name a Python with torch, torchvision, transformers and onnx with -python, "+
				"or a folder from an earlier run with -models): %w", errNoFiles, w.Name, cmp.Or(m.failed[w.Kind], err))
		}
	}
	return nil
}

// write makes the files that the workloads lack, all models at once. Whatever fails here, check reports.
func (m *modelFiles) write(workloads []workload, stderr io.Writer) {
	results := map[string]*error{}
	var writers sync.WaitGroup
	for _, w := range workloads {
		if results[w.Kind] == nil && m.failed[w.Kind] == nil && m.check(w) != nil {
			fmt.Fprintf(stderr, "writing %s to %s\n", w.Kind, m.folder)
			result := new(error)
			results[w.Kind] = result
			writers.Go(func() { *result = m.writeModel(w.Kind) })
		}
	}
	writers.Wait()
	for model, result := range results {
		m.failed[model] = *result
	}
}

func (m *modelFiles) writeModel(model string) error {
	if err := os.MkdirAll(m.folder, 0o777); err != nil {
		return err
	}
	writer := exec.Command(m.writer[0], m.writer[1:]...)
	writer.Args = append(writer.Args, m.folder, model)
	output, err := writer.CombinedOutput()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(len(lines)-12, 0):], "\n")) // the end of a traceback
	}
	return nil
}
