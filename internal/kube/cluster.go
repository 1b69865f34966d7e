// Package kube reaches a cluster's API, directly or through a host, and waits for its objects.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
)

// Host is what this package needs of a machine that holds the kubeconfig.
type Host interface {
	Dial(ctx context.Context, address string) (net.Conn, error)
	ReadFile(ctx context.Context, path string, sudo bool) ([]byte, error)
	Off() bool
}

// Gateway is a host through which the API is reached.
type Gateway struct {
	Name string
	Host Host
}

func (g Gateway) local() bool { return g.Host == thisMachine{} }

type thisMachine struct{}

func (thisMachine) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (thisMachine) ReadFile(_ context.Context, path string, _ bool) ([]byte, error) {
	return os.ReadFile(path)
}

func (thisMachine) Off() bool { return false }

// Cluster says how one try of a step reaches the API, and whom it tells what it finds.
type Cluster struct {
	Kubeconfig string
	Context    string
	Sudo       bool
	// Gateways returns the hosts that hold the kubeconfig. Where it is nil the kubeconfig is local.
	Gateways func() ([]Gateway, error)
	// Unreachable tells a host that did not answer from one that answered with an error.
	Unreachable func(error) bool
	// Lab returns every host, also those that are powered off.
	Lab     func() []Machine
	Mask    func(secret string)
	Waiting func(what string)
	Warn    func(message string)
	// Once makes Await judge its first view and no other, as a monitor's try does.
	Once bool

	// failed is the gateway that let us down last, and so goes to the end of the line.
	failed  string
	reached atomic.Bool
}

// Reached reports whether the kubeconfig's machine, or any one of them, has answered at all.
func (c *Cluster) Reached() bool { return c.Gateways == nil || c.reached.Load() }

// A dead host takes its whole connect timeout to say so, and the next need not wait for that.
const headStart = time.Second

// Connect returns a client through the first gateway at which the API answers.
func (c *Cluster) Connect(ctx context.Context) (*Client, error) {
	if c.Gateways == nil {
		if c.Kubeconfig == "" {
			return nil, wait.Final(errors.New("kubernetes names neither hosts nor a kubeconfig"))
		}
		return c.connect(ctx, Gateway{Host: thisMachine{}})
	}
	gateways, err := c.Gateways()
	if err != nil {
		return nil, err
	}
	if len(gateways) == 0 {
		return nil, errors.New("every host that holds the kubeconfig is powered off")
	}
	next := slices.IndexFunc(gateways, func(g Gateway) bool { return g.Name == c.failed }) + 1
	return c.race(ctx, slices.Concat(gateways[next:], gateways[:next]))
}

func (c *Cluster) race(ctx context.Context, gateways []Gateway) (*Client, error) {
	type outcome struct {
		index  int
		client *Client
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome)
	failures := make(gatewayErrors, len(gateways))
	for started, ended := 0, 0; ended < len(gateways); {
		var patience <-chan time.Time
		if started < len(gateways) {
			go func(index int) {
				client, err := c.connect(ctx, gateways[index])
				if err != nil {
					err = fmt.Errorf("through %s: %w", gateways[index].Name, err)
				}
				outcomes <- outcome{index, client, err}
			}(started)
			started++
			patience = time.After(headStart)
		}
		select {
		case <-patience:
		case result := <-outcomes:
			ended++
			if result.err != nil {
				failures[result.index] = result.err
				continue
			}
			go func(losers int) {
				for range losers {
					(<-outcomes).client.Close()
				}
			}(started - ended)
			return result.client, nil
		}
	}
	if !slices.ContainsFunc(failures, func(err error) bool { return !wait.IsFinal(err) }) {
		return nil, wait.Final(failures)
	}
	return nil, failures
}

func (c *Cluster) connect(ctx context.Context, gateway Gateway) (*Client, error) {
	config, err := c.config(ctx, gateway)
	if err == nil || !gateway.local() && !c.Unreachable(err) && !wait.Ended(ctx) {
		c.reached.Store(true)
	}
	if err != nil && gateway.local() {
		return nil, wait.Final(err)
	}
	if err != nil {
		return nil, err
	}
	client, err := newClient(config, gateway)
	if err != nil {
		return nil, err
	}
	if err := client.ping(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// gatewayErrors does not unwrap: one host's being unreachable, or hopeless, is not true of all.
type gatewayErrors []error

func (e gatewayErrors) Error() string {
	lines := make([]string, len(e))
	for i, err := range e {
		lines[i] = err.Error()
	}
	return strings.Join(lines, "; ")
}
