package plan

import (
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"sync"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Input is all that decides a plan. The façade's, which has the same fields, documents them.
type Input struct {
	Files        []string           `json:"files"`
	Underlay     string             `json:"underlay,omitempty"`
	Driver       string             `json:"driver,omitempty"`
	Vars         []string           `json:"vars,omitempty"`
	VarFiles     []string           `json:"var_files,omitempty"`
	Lab          *underlay.LabState `json:"lab,omitempty"`
	Home         string             `json:"home,omitempty"`
	Taken        []netip.Prefix     `json:"taken"`
	Machines     map[string]string  `json:"machines,omitempty"`
	Reserved     []netip.Prefix     `json:"-"`
	AllowReimage bool               `json:"allow_reimage,omitempty"`
	AllowLocal   bool               `json:"allow_local,omitempty"`
	Env          map[string]string  `json:"env,omitempty"`
	From         string             `json:"from,omitempty"`
	Until        string             `json:"until,omitempty"`
	Tags         []string           `json:"tags,omitempty"`
	Only         []string           `json:"only,omitempty"`
	Trial        string             `json:"trial,omitempty"`
}

func (i Input) borrowedUnderlay() *scenarios.Underlay {
	lab := i.Lab
	if lab == nil {
		return nil
	}

	return &scenarios.Underlay{
		Name: lab.Underlay, Path: lab.UnderlayFile, Networks: lab.Networks, Hosts: lab.Hosts, Leases: lab.Leases, Rehearsal: lab.Rehearsal,
	}
}

// Anchored returns the plan's input so that it means the same from any folder and shell.
func (p *Plan) Anchored() Input {
	input := p.Input
	input.Underlay = absolute(input.Underlay)
	input.Files = allAbsolute(input.Files)
	input.VarFiles = allAbsolute(input.VarFiles)
	input.Env = p.env.variablesRead()

	return input
}

// File returns the whole path of the plan's first file, by which its lab is known.
func (p *Plan) File() string { return absolute(p.Input.Files[0]) }

func absolute(path string) string {
	whole, err := filepath.Abs(path)
	if err != nil || path == "" {
		return path
	}

	return whole
}

func allAbsolute(paths []string) []string {
	var whole []string
	for _, path := range paths {
		whole = append(whole, absolute(path))
	}

	return whole
}

// environment notes the variables that planning reads, so that a resume can do without them.
type environment struct {
	stored map[string]string

	mu   sync.Mutex
	read map[string]string
}

func newEnvironment(stored map[string]string) *environment {
	return &environment{stored: stored, read: map[string]string{}}
}

func (e *environment) lookup(name string) (string, bool) {
	value, set := os.LookupEnv(name)

	// A resume may start in another folder.
	if stored, known := e.stored[name]; known && (!set || name == "PWD") {
		value = stored
		set = true
	}

	if set {
		e.mu.Lock()
		defer e.mu.Unlock()

		e.read[name] = value
	}

	return value, set
}

func (e *environment) variablesRead() map[string]string {
	e.mu.Lock()
	defer e.mu.Unlock()

	return maps.Clone(e.read)
}
