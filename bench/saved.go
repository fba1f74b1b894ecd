package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"

	"github.com/weft/weft/internal/atomicfile"
)

// saved is the peers' times from earlier runs. They spare a tuning run the peers' start and
// compilation, but a ratio to them is only a guide: the two sides did not share a run.
type saved struct {
	Machine string              `json:"machine"`
	Limits  map[string]float64  `json:"limits,omitempty"`
	Rows    map[string]savedRow `json:"rows"`
}

type savedRow struct {
	Workload workload           `json:"workload"`
	Peers    map[string]float64 `json:"peers"`
}

// loadSaved reads the file at path, which need not exist.
func loadSaved(path, machine string) (*saved, error) {
	s := &saved{Machine: machine}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, s)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("saved times %s: %w", path, err)
	case s.Machine != machine:
		return nil, fmt.Errorf("%s holds times from %s, but this is %s", path, s.Machine, machine)
	case s.Rows == nil:
		s.Rows = map[string]savedRow{}
	}
	return s, nil
}

// times returns the peers' times for exactly this workload, or nil.
func (s *saved) times(w workload) map[string]float64 {
	if r := s.Rows[w.Name]; reflect.DeepEqual(r.Workload, w) {
		return r.Peers
	}
	return nil
}

func (s *saved) write(path string) error {
	return atomicfile.Write(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(s) })
}
