package main

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/bench/internal/protocol"
)

// The scripts travel in the binary, so that it runs on a machine without the repository.
//
//go:embed pypeers/*.py
var scripts embed.FS

var (
	pythonPeersOnCPU = []string{"eager", "compiled", "ort", "opencv", "scipy"}
	pythonPeersOnGPU = []string{"eager", "compiled", "graph", "compiled+graph"}
	goPeers          = []string{"gonum", "gorgonia", "gomlx"}
)

// goPeersFolder holds the module of the Go peers, seen from the repository's root.
const goPeersFolder = "bench/gopeers"

// peerProgram is a process that times some peers. It starts when it is first asked something,
// and again if it has died, so that a crash costs one row.
type peerProgram struct {
	peers   []string
	command []string
	env     []string // added to this process's
	stderr  io.Writer

	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

// choosePeers returns the programs for the peers that the options name. Script is Python's.
func choosePeers(o options, device string, gpu bool, script string, stderr io.Writer) ([]*peerProgram, error) {
	if gpu && !strings.HasPrefix(device, "cuda") {
		device = "cuda" // another driver for the same GPU is measured against the same peers
	}
	python := &peerProgram{
		peers:   pick(gpu, pythonPeersOnCPU, pythonPeersOnGPU),
		command: []string{o.python, script, "--models", o.models},
	}
	golang := &peerProgram{
		peers:   pick(gpu, goPeers, nil),
		command: []string{"go", "run", "-C", goPeersFolder, "."},
		env:     strings.Fields(o.goEnv),
	}

	known := slices.Concat(python.peers, golang.peers)
	wanted := strings.Split(o.with, ",")
	if o.with == "" {
		wanted = known
		if _, err := os.Stat(goPeersFolder); err != nil {
			wanted = python.peers
		}
	}
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown peer %q; on this device there are %s", name, strings.Join(known, ", "))
		}
	}
	var programs []*peerProgram
	for _, p := range []*peerProgram{python, golang} {
		p.peers = slices.DeleteFunc(slices.Clone(p.peers), func(name string) bool { return !slices.Contains(wanted, name) })
		p.command = append(p.command, "--device", device, "--threads", strconv.Itoa(o.threads), "--peers", strings.Join(p.peers, ","))
		if p.stderr = stderr; len(p.peers) > 0 {
			programs = append(programs, p)
		}
	}
	return programs, nil
}

func (p *peerProgram) start() (err error) {
	process := exec.Command(p.command[0], p.command[1:]...)
	process.Stderr, process.Env = p.stderr, append(os.Environ(), p.env...)
	if p.requests, err = process.StdinPipe(); err != nil {
		return err
	}
	replies, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	p.process, p.replies = process, json.NewDecoder(replies)
	return nil
}

// stop ends the program's input and waits for it to leave.
func (p *peerProgram) stop() error {
	if p.process == nil {
		return nil
	}
	process := p.process
	p.process = nil
	_ = p.requests.Close() // Wait tells how it ended
	return process.Wait()
}

func (p *peerProgram) ask(request protocol.Request) (reply protocol.Reply, err error) {
	if p.process == nil {
		if err := p.start(); err != nil {
			return reply, err
		}
	}
	if err = json.NewEncoder(p.requests).Encode(request); err == nil {
		err = p.replies.Decode(&reply)
	}
	if err != nil {
		return reply, fmt.Errorf("%s gave no answer: %w", p.command[0], cmp.Or(p.stop(), err))
	}
	if reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return reply, err
}

// load makes a workload ready in the program. It returns the peers that can run it, and the
// errors of those that should have.
func (p *peerProgram) load(w workload) (ready []*contender, failed map[string]string) {
	reply, err := p.ask(protocol.Request{Do: protocol.Load, Workloads: []workload{w}})
	if err != nil {
		failed = map[string]string{}
		for _, name := range p.peers {
			failed[name] = err.Error()
		}
		return nil, failed
	}
	for _, name := range reply.Ready {
		ready = append(ready, &contender{name: name, run: func(calls, batches int) ([]float64, error) {
			reply, err := p.ask(protocol.Request{Do: protocol.Time, Peer: name, Calls: calls, Batches: batches})
			if err == nil && len(reply.Seconds) != batches {
				err = fmt.Errorf("it timed %d batches of %d", len(reply.Seconds), batches)
			}
			return reply.Seconds, err
		}})
	}
	return ready, reply.Failed
}
