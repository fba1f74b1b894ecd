// Package tuning finds which of a template's candidates is fastest on a device, and keeps the
// winners in a file that a device reads when it opens.
//
// The file is tuning.json, in the folder weft under [os.UserConfigDir], or else the file that
// WEFT_TUNING names. Version 1 of it is:
//
//	{
//		"version": 1,
//		"devices": [
//			{
//				"backend": "cuda",
//				"name": "NVIDIA H200",
//				"isa": "sm_90",
//				"choices": {"a problem": "its candidate"}
//			}
//		]
//	}
//
// An entry serves the devices with its back end, name and instruction set. Problems and candidates
// are the templates' own words, which may change: a choice that a template does not offer is ignored.
package tuning

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft/internal/atomicfile"
)

const version = 1

// Device is a kind of device.
type Device struct {
	Backend string `json:"backend"`
	Name    string `json:"name"`
	ISA     string `json:"isa"`
}

// Tuner returns the index of the candidate to use for a problem.
type Tuner = func(problem string, candidates []string) int

// Choices maps problems to the candidates that won them.
type Choices map[string]string

// Pick is the Tuner that takes the stored candidate if it is on offer, and else the first.
func (c Choices) Pick(problem string, candidates []string) int {
	if winner, ok := c[problem]; ok {
		return max(0, slices.Index(candidates, winner))
	}
	return 0
}

type file struct {
	Version int     `json:"version"`
	Devices []entry `json:"devices"`
}

type entry struct {
	Device
	Choices Choices `json:"choices"`
}

// Path returns where the file is. A test has none unless it sets WEFT_TUNING, so that it runs the
// same kernels for everyone.
func Path() (string, error) {
	if path := os.Getenv("WEFT_TUNING"); path != "" {
		return path, nil
	}
	folder, err := os.UserConfigDir()
	if testing.Testing() {
		err = errors.New("tests do not use the user's")
	}
	if err != nil {
		return "", fmt.Errorf("set WEFT_TUNING to the path of a tuning file: %w", err)
	}
	return filepath.Join(folder, "weft", "tuning.json"), nil
}

// Stored returns the choices for a device that is opening. Tuning is only ever a short cut, so a
// file that cannot be read gives none.
func Stored(d Device) Choices {
	path, err := Path()
	if err != nil {
		return nil
	}
	choices, _ := Read(path, d)
	return choices
}

// Read returns a file's choices for a device. A file that does not exist has none.
func Read(path string, d Device) (Choices, error) {
	f, err := load(path)
	if err != nil {
		return nil, err
	}
	return f.choices(d), nil
}

// Store records the winners of some findings, and forgets the choice for a problem that its first
// candidate won. It keeps all else in the file, and leaves alone one that it cannot read.
func Store(path string, d Device, findings []Finding) error {
	f, err := load(path)
	if err != nil {
		return err
	}
	choices := f.choices(d)
	before := maps.Clone(choices)
	for _, finding := range findings {
		finding.apply(choices)
	}
	if maps.Equal(choices, before) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "\t")
		return encoder.Encode(f)
	})
}

func load(path string) (*file, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &file{Version: version}, nil
	} else if err != nil {
		return nil, err
	}
	var f file
	err = json.Unmarshal(data, &f) // it still finds the version if a newer one has changed the other fields
	switch {
	case f.Version > version:
		return nil, fmt.Errorf("%s is a tuning file of version %d, and this Weft knows version %d", path, f.Version, version)
	case err != nil:
		return nil, fmt.Errorf("%s is not a tuning file: %w", path, err)
	case f.Version != version:
		return nil, fmt.Errorf("%s is not a tuning file: it has no version", path)
	}
	return &f, nil
}

// choices returns the file's own map for a device, which it adds if there is none.
func (f *file) choices(d Device) Choices {
	i := slices.IndexFunc(f.Devices, func(e entry) bool { return e.Device == d })
	if i < 0 {
		i, f.Devices = len(f.Devices), append(f.Devices, entry{Device: d})
	}
	if f.Devices[i].Choices == nil {
		f.Devices[i].Choices = Choices{}
	}
	return f.Devices[i].Choices
}
