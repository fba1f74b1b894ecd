package onnx

import "github.com/weft/weft/tensor"

// Plan returns that of the latest compiled run.
func (m *Model) Plan() tensor.Plan { return m.compiled.Explain() }

// Compiles reports whether runs are still compiled.
func (m *Model) Compiles() bool { return !m.readsData.Load() }
