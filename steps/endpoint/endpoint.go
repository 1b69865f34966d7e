// Package endpoint holds the checks that wait for a network endpoint, as a host sees it.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const longestPause = 500 * time.Millisecond

// errSilent means that a connection was neither made nor refused in time.
var errSilent = errors.New("no answer")

// Kinds returns http and port.
func Kinds() []steps.Kind { return []steps.Kind{httpKind, portKind} }

// await probes until all is well. A host that goes away meanwhile is waited
// for, since it may be what is restarting.
func await(ctx context.Context, env *steps.Env, goal string, probe func() error) error {
	// A monitor has logged in, and names the goal itself.
	if env.Once {
		return probe()
	}

	// Logging in first keeps a slow login from counting as a silent endpoint.
	if err := env.Hosts[0].Reach(ctx); err != nil {
		return err
	}
	var logged string
	err := wait.Until(ctx, longestPause, func() error {
		err := probe()
		if err != nil && !wait.Ended(ctx) && err.Error() != logged {
			logged = err.Error()
			fmt.Fprintln(env.Log, logged)
			env.Waiting(goal + ": " + logged)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s, seen from %s: %w", goal, env.Hosts[0].Name, err)
	}
	return nil
}

// dial connects from a host. Silence is [errSilent] only if the host itself still answers.
func dial(ctx context.Context, host *underlay.Host, address string, patience time.Duration) (net.Conn, error) {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	began := time.Now()
	conn, err := host.Dial(bounded, address)
	switch {
	case err == nil || wait.IsFinal(err):
		return conn, err
	case wait.Ended(ctx):
		return nil, errors.New("no answer yet")
	case errors.Is(err, underlay.ErrDialRefused) && !wait.Ended(bounded):
		return nil, err
	}
	if err := host.Reach(ctx); err != nil {
		return nil, err
	}
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, underlay.ErrDialRefused) {
		return nil, errors.New(err.Error()) // the link was at fault, and is mended
	}
	return nil, fmt.Errorf("%w in %s", errSilent, min(patience, time.Since(began).Round(100*time.Millisecond)))
}
