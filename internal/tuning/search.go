package tuning

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

const (
	// rounds is how often each candidate is timed. They take turns, so that a change in the
	// device's clock or load falls on all alike.
	rounds = 13
	// A winner takes less than this share of the first candidate's time, in all rounds but one. An
	// equal rival manages that by chance less than twice in a thousand tries.
	clearShare = 0.97
)

// Workload is a computation whose templates have choices.
type Workload struct {
	// Build plans it anew, asking tuner at each choice.
	Build func(tuner Tuner) (Trial, error)
	// Tolerance is how far the results of two builds may differ, as a share of the largest element.
	Tolerance float64
}

// Trial is one build of a workload.
type Trial interface {
	Result() ([]float64, error)
	// Time returns the seconds that a warm run takes.
	Time() (float64, error)
	Close()
}

// Finding is what was measured of one problem.
type Finding struct {
	Problem    string
	Candidates []Candidate
	Winner     int // an index in Candidates: 0, unless another was clearly faster
}

// Candidate is what was measured of one candidate.
type Candidate struct {
	Name    string
	Seconds float64 // the median for the whole workload
	Err     error   // why it cannot be used
}

func (f Finding) apply(choices Choices) {
	if delete(choices, f.Problem); f.Winner > 0 {
		choices[f.Problem] = f.Candidates[f.Winner].Name
	}
}

// Search tunes workloads on one device, starting from no stored choice.
type Search struct {
	Findings []Finding
}

// Tune decides a workload's problems one at a time, each with the winners so far in place, and
// returns the new findings. A problem that an earlier workload had is not measured again.
func (s *Search) Tune(w Workload) ([]Finding, error) {
	first := len(s.Findings)
	var want []float64 // the result of the first build
	for {
		choices := Choices{}
		for _, f := range s.Findings {
			f.apply(choices)
		}
		current, open, err := s.explore(w, choices)
		if err != nil {
			return nil, err
		}
		if open != nil && want == nil {
			want, err = current.Result()
		}
		if open != nil && err == nil {
			err = open.decide(w, choices, current, want)
		}
		if current.Close(); err != nil {
			return nil, err
		}
		if open == nil {
			return s.Findings[first:], nil
		}
		s.Findings = append(s.Findings, *open)
	}
}

// explore builds a workload, and returns its first problem that is not decided, if it has one. A
// winner may bring problems of its own, so they cannot all be listed beforehand.
func (s *Search) explore(w Workload, choices Choices) (t Trial, open *Finding, err error) {
	t, err = w.Build(func(problem string, candidates []string) int {
		if open == nil && !slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Problem == problem }) {
			open = &Finding{Problem: problem}
			for _, name := range candidates {
				open.Candidates = append(open.Candidates, Candidate{Name: name})
			}
		}
		return choices.Pick(problem, candidates)
	})
	return t, open, err
}

// decide races the other candidates against first, which is the build with the first.
func (f *Finding) decide(w Workload, choices Choices, first Trial, want []float64) error {
	trials, choices := []Trial{first}, maps.Clone(choices)
	for i := 1; i < len(f.Candidates); i++ {
		choices[f.Problem] = f.Candidates[i].Name
		t, err := w.Build(choices.Pick)
		if err == nil {
			defer t.Close()
			err = check(t, want, w.Tolerance)
		}
		trials, f.Candidates[i].Err = append(trials, t), err
	}

	seconds := make([][rounds]float64, len(trials))
	for round := range rounds {
		for i, t := range trials {
			if c := &f.Candidates[i]; c.Err == nil {
				seconds[i][round], c.Err = t.Time()
			}
		}
	}
	for i := range f.Candidates {
		c, wins := &f.Candidates[i], 0
		for round, s := range seconds[i] {
			if s < clearShare*seconds[0][round] {
				wins++
			}
		}
		c.Seconds = slices.Sorted(slices.Values(seconds[i][:]))[rounds/2]
		if c.Err == nil && wins >= rounds-1 && c.Seconds < f.Candidates[f.Winner].Seconds {
			f.Winner = i
		}
	}
	return f.Candidates[0].Err
}

func check(t Trial, want []float64, tolerance float64) error {
	got, err := t.Result()
	if err != nil {
		return err
	}
	var largest float64
	for _, x := range want {
		largest = max(largest, math.Abs(x))
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance*largest) { // a NaN fails too
			return fmt.Errorf("wrong result: element %d is %g, not %g", i, got[i], want[i])
		}
	}
	return nil
}
