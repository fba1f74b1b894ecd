// Gopeers times the benchmark's workloads in other Go libraries. It is a module of its own, so
// that Weft does not depend on them. "go run ./bench -peers" starts it; see package protocol.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/weft/weft/bench/internal/protocol"
)

// call computes a workload, and shows its elements to read unless that is nil.
type call func(read func(flat any))

// peers make a workload ready, given the elements of its inputs. They return nil for work that the
// library has no way to do, and panic on an error.
var peers = map[string]func(w protocol.Workload, inputs []any) call{
	"gonum":    loadGonum,
	"gorgonia": loadGorgonia,
	"gomlx":    loadGoMLX,
}

const epsilon = 1e-5 // of layer norm

func main() {
	flag.String("device", "cpu", "only the CPU is timed")
	threads := flag.Int("threads", runtime.GOMAXPROCS(0), "the threads to use")
	names := flag.String("peers", "gonum", "the libraries to time, separated by commas")
	flag.Parse()
	runtime.GOMAXPROCS(*threads)

	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // whatever a library prints must leave the replies whole
	s := server{names: strings.Split(*names, ",")}
	for {
		var request protocol.Request
		if err := requests.Decode(&request); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		var reply protocol.Reply
		if failure := try(func() { reply = s.answer(request) }); failure != "" {
			reply.Error = failure
		}
		if err := replies.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}

type server struct {
	names []string
	calls map[string]call
}

func (s *server) answer(r protocol.Request) (reply protocol.Reply) {
	switch r.Do {
	case protocol.Prepare:
		reply.About = about()
	case protocol.Load:
		if len(r.Workloads[0].Inputs) == 0 {
			break // a whole model, which these libraries have no part in
		}
		s.calls, reply.Failed = map[string]call{}, map[string]string{}
		inputs := makeInputs(r.Workloads[0])
		for _, name := range s.names {
			var c call
			if failure := try(func() { c = peers[name](r.Workloads[0], inputs) }); failure != "" {
				reply.Failed[name] = failure
			} else if c != nil {
				s.calls[name], reply.Ready = c, append(reply.Ready, name)
			}
		}
		runtime.GC()
	case protocol.Time:
		c := s.calls[r.Peer]
		once, sync := func() error { c(nil); return nil }, func() error { return nil }
		reply.Seconds = must(protocol.TimeBatches(r.Calls, r.Batches, once, sync))
	default:
		reply.Error = "unknown request " + r.Do
	}
	return reply
}

func about() string {
	parts := []string{runtime.Version()} // it names any GOEXPERIMENT
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range build.Deps {
			if m.Path == "gonum.org/v1/gonum" || m.Path == "gorgonia.org/tensor" || m.Path == "github.com/gomlx/compute" {
				parts = append(parts, m.Path+" "+m.Version)
			}
		}
	}
	if !strings.Contains(runtime.Version(), "simd") {
		parts = append(parts, "gomlx without its SIMD kernels (see -goenv)")
	}
	return strings.Join(parts, ", ")
}

func makeInputs(w protocol.Workload) []any {
	random := rand.New(rand.NewPCG(1, 2))
	var inputs []any
	for _, in := range w.Inputs {
		normal := func() float64 { return random.NormFloat64() * in.Deviation }
		switch w.DType {
		case "uint8":
			inputs = append(inputs, fill[uint8](in.Size(), func() float64 { return 256 * random.Float64() }))
		case "float32":
			inputs = append(inputs, fill[float32](in.Size(), normal))
		case "float64":
			inputs = append(inputs, fill[float64](in.Size(), normal))
		default:
			panic("no Go peer takes " + w.DType)
		}
	}
	return inputs
}

func fill[T uint8 | float32 | float64](n int, next func() float64) []T {
	data := make([]T, n)
	for i := range data {
		data[i] = T(next())
	}
	return data
}

// try returns why f panicked, or "".
func try(f func()) (failure string) {
	defer func() {
		if p := recover(); p != nil {
			failure = fmt.Sprintf("%.300s", fmt.Sprint(p))
		}
	}()
	f()
	return ""
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
