package tuning

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scripted is a trial whose times, taken in a cycle, and result are given.
type scripted struct {
	name    string
	seconds []float64
	result  float64
	open    *int
}

func (s *scripted) Result() ([]float64, error) { return []float64{10, s.result}, nil }
func (s *scripted) Close()                     { *s.open-- }

func (s *scripted) Time() (float64, error) {
	s.seconds = append(s.seconds[1:], s.seconds[0])
	return s.seconds[0], nil
}

func pick(tuner Tuner, problem string, candidates ...scripted) scripted {
	var names []string
	for _, c := range candidates {
		names = append(names, c.name)
	}
	return candidates[tuner(problem, names)]
}

// workload builds what choose picks, and checks in the end that every build was closed.
func workload(t *testing.T, choose func(Tuner) scripted) Workload {
	open := 0
	t.Cleanup(func() { assert.Zero(t, open) })
	return Workload{Tolerance: 1e-3, Build: func(tuner Tuner) (Trial, error) {
		s := choose(tuner)
		if s.seconds == nil {
			return nil, errors.New("it does not compile")
		}
		s.open = &open
		open++
		return &s, nil
	}}
}

func takes(name string, seconds ...float64) scripted { return scripted{name: name, seconds: seconds} }

func TestOnlyARightAndClearWinnerWins(t *testing.T) {
	for _, c := range []struct {
		rivals       []scripted
		winner       int
		firstFailure string
	}{
		{[]scripted{takes("fast", 0.9), takes("fastest", 0.5), takes("faster", 0.7)}, 2, ""},
		{[]scripted{takes("within the noise", 0.98)}, 0, ""},
		{[]scripted{takes("erratic", 0.5, 0.5, 1.2)}, 0, ""},
		{[]scripted{takes("disturbed once", append(slices.Repeat([]float64{0.5}, rounds-1), 3)...)}, 1, ""},
		{[]scripted{{name: "rounded", seconds: []float64{0.5}, result: 0.009}}, 1, ""},
		{[]scripted{{name: "wrong", seconds: []float64{0.1}, result: 0.011}, takes("fast", 0.9)}, 2, "wrong result"},
		{[]scripted{{name: "NaN", seconds: []float64{0.1}, result: math.NaN()}}, 0, "wrong result"},
		{[]scripted{takes("broken")}, 0, "does not compile"},
	} {
		t.Run(c.rivals[0].name, func(t *testing.T) {
			findings, err := new(Search).Tune(workload(t, func(tuner Tuner) scripted {
				return pick(tuner, "p", append([]scripted{takes("default", 1)}, c.rivals...)...)
			}))
			require.NoError(t, err)
			require.Len(t, findings, 1)
			assert.Equal(t, c.winner, findings[0].Winner)
			if err := findings[0].Candidates[1].Err; c.firstFailure == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.firstFailure)
			}
		})
	}
}

func TestWinnerBringsAProblemOfItsOwn(t *testing.T) {
	w := workload(t, func(tuner Tuner) scripted {
		if tuner("method", []string{"direct", "tiled"}) == 0 {
			return takes("direct", 1)
		}
		return pick(tuner, "tile", takes("small", 0.8), takes("large", 0.6))
	})
	var s Search
	findings, err := s.Tune(w)
	require.NoError(t, err)
	assert.Equal(t, []Finding{
		{"method", []Candidate{{"direct", 1, nil}, {"tiled", 0.8, nil}}, 1},
		{"tile", []Candidate{{"small", 0.8, nil}, {"large", 0.6, nil}}, 1},
	}, findings)

	findings, err = s.Tune(w)
	require.NoError(t, err)
	assert.Empty(t, findings, "each problem is measured once")
}

func TestDefaultMustBuild(t *testing.T) {
	_, err := new(Search).Tune(workload(t, func(tuner Tuner) scripted { return pick(tuner, "p", takes("broken"), takes("b", 1)) }))
	assert.ErrorContains(t, err, "does not compile")
}
