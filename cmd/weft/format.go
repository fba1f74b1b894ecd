package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

// format reads and writes one type of file. A save replaces the file whole or not at all.
type format struct {
	load func(path string) (map[string]tensor.Any, error) // by name; "" where the file has no names
	save func(path string, arrays []tensor.Any) error
}

// formats holds the file types by extension.
var formats = map[string]format{
	".npy": single(npy.Load, npy.Save),
	".npz": {npy.LoadNPZ, saveNPZ},
}

func extensions() string { return strings.Join(slices.Sorted(maps.Keys(formats)), ", ") }

func formatOf(path string) (format, error) {
	f, ok := formats[strings.ToLower(filepath.Ext(path))]
	if !ok {
		return f, usagef("cannot tell the type of %q: the extensions are %s", path, extensions())
	}
	return f, nil
}

// single returns the format of a file that holds one array.
func single(load func(string) (tensor.Any, error), save func(string, tensor.Any) error) format {
	return format{
		load: func(path string) (map[string]tensor.Any, error) {
			t, err := load(path)
			return map[string]tensor.Any{"": t}, err
		},
		save: func(path string, arrays []tensor.Any) error {
			if len(arrays) != 1 {
				return usagef("%s holds one array, but there are %d results: write them to a .npz", path, len(arrays))
			}
			return save(path, arrays[0])
		},
	}
}

// saveNPZ names the arrays as np.savez names those that it is given without a name.
func saveNPZ(path string, arrays []tensor.Any) error {
	named := map[string]tensor.Any{}
	for i, t := range arrays {
		named[fmt.Sprintf("arr_%d", i)] = t
	}
	return npy.SaveNPZ(path, named)
}

// splitInput separates FILE:NAME. A colon that does not follow an extension is part of the path.
func splitInput(word string) (path, name string) {
	for i, c := range word {
		if _, err := formatOf(word[:i]); c == ':' && err == nil {
			return word[:i], word[i+1:]
		}
	}
	return word, ""
}

// loadInput reads FILE, which must hold one array, or FILE:NAME.
func loadInput(word string) (tensor.Any, error) {
	path, name := splitInput(word)
	f, err := formatOf(path)
	if err != nil {
		return nil, err
	}
	arrays, err := f.load(path)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(arrays))
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch t, ok := arrays[name]; {
	case ok:
		return t, nil
	case len(names) == 0 || names[0] == "":
		return nil, fmt.Errorf("%s holds no named arrays", path)
	}
	return nil, fmt.Errorf("%s holds %s: choose one, as in %s:%s", path, strings.Join(names, ", "), path, names[0])
}
