package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/seatrial/seatrial/runner/internal/access"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// ServeGateway lets a local step keep its way to the lab when the runner is killed. A program
// calls it first of all, as cli.Main does. A run then starts the program again as that way's
// gateway, and in that process ServeGateway does not return.
func (c Catalog) ServeGateway() { access.ServeIfAsked(c.Drivers) }

// WithLocalVariables calls use with the variables that a local step would have on an attached lab, as NAME=VALUE.
// What they name is there until use returns.
func WithLocalVariables(ctx context.Context, lab *underlay.Lab, use func(variables []string) error) error {
	cluster, err := access.NotedCluster(lab)
	if err != nil {
		return err
	}

	shells, err := filepath.Abs(filepath.Join(lab.Dir(), "shells"))
	if err != nil {
		return err
	}

	access.Sweep(shells)

	state := lab.State()
	spec := access.Spec{Dir: filepath.Join(shells, rand.Text()), Hosts: state.Hosts, Off: state.Off, Outline: outlineHosts(state.Hosts), Cluster: cluster}

	defer os.RemoveAll(spec.Dir)

	way, err := access.Open(ctx, lab, spec)
	if err != nil {
		return err
	}

	// There is no run to keep these with, but a script that is tried out by hand writes there all the same.
	artifacts := filepath.Join(spec.Dir, "artifacts")
	variables := []string{"SEATRIAL_ARTIFACTS=" + artifacts}

	for name, value := range way.Variables() {
		variables = append(variables, name+"="+value)
	}

	if err = os.Mkdir(artifacts, 0o700); err == nil {
		err = use(variables)
	}

	return errors.Join(err, way.Close())
}

// outlineHosts returns the hosts of an [Outline] as JSON.
func outlineHosts(hosts []scenarios.Host) json.RawMessage {
	outlines := make([]OutlineHost, len(hosts))
	for i, host := range hosts {
		outlines[i] = outlineHost(host)
	}

	text, _ := json.Marshal(outlines) // they hold only text and numbers

	return text
}
