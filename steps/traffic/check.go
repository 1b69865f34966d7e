package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
)

const longestPause = time.Second

// commonSizes are tried where only small packets arrive. They are the MTUs of usual links and tunnels.
var commonSizes = []int{576, 1000, 1200, 1280, 1300, 1400, 1450, 1500, 2000, 4000, 8000, 8950, 9000}

// site is where probes are sent from: the hosts, or the probe pods.
type site interface {
	// probes returns what to send, and whether that is a sample of the pairs. It first makes what is missing.
	probes(ctx context.Context) (probes []probe, sampled bool, err error)
	// release removes what was made. It has a deadline of its own.
	release()
}

// check is a step's traffic on its site. It is safe for concurrent use.
type check struct {
	*traffic
	site site
	// once is set for a monitor's try, which the next one will confirm.
	once bool
}

// Run sends rounds of probes until all of one round do as expected.
func (c check) Run(ctx context.Context, env *steps.Env) error {
	c.once = env.Once

	var last *round
	var logged string

	// latest is the failure to report. A round that the deadline cut short counts only if there is no other.
	var latest error

	err := wait.Until(ctx, longestPause, func() error {
		next, err := c.round(ctx)
		if err == nil {
			err = next.failure()
		}

		tellsMore := latest == nil || last == nil && next != nil
		if err == nil || tellsMore || !wait.Ended(ctx) {
			last = next
			latest = err
		}

		if err != nil && !wait.Ended(ctx) && firstLine(err) != logged {
			logged = firstLine(err)
			fmt.Fprintln(env.Log, logged)
			env.Waiting(logged)
		}

		return err
	})

	if last != nil {
		last.observe(env)
	}

	if err == nil {
		fmt.Fprintln(env.Log, last.summary())

		return nil
	}

	if last != nil {
		last.attachRoutes(ctx, env)
	}

	return latest
}

// warm waits for the probe pods, and gives their Services a while to begin to work.
func (c check) warm(ctx context.Context) error {
	err := wait.Until(ctx, longestPause, func() error {
		_, _, err := c.site.probes(ctx)

		return err
	})
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, warmUp)
	defer cancel()

	// What still fails after this is for the monitor's first try to find.
	_ = wait.Until(ctx, longestPause, func() error {
		next, err := c.round(ctx)
		if err != nil {
			return err
		}

		return next.failure()
	})

	return nil
}

// round returns an error if there was nothing to send the probes from.
func (c check) round(ctx context.Context) (*round, error) {
	probes, sampled, err := c.site.probes(ctx)
	if err != nil {
		return nil, err
	}

	next := &round{blocked: c.blocked(), sampled: sampled}

	if !c.blocked() {
		next.results = send(ctx, probes, c.ReplyTimeout)
		c.measureSizes(ctx, next.results)

		return next, nil
	}

	next.results = c.sendWithControls(ctx, probes)
	if next.failure() != nil || c.once {
		return next, nil
	}

	// One lost packet is no block, and nor is a rule for a new pod that has yet to be written.
	if wait.Sleep(ctx, c.ReplyTimeout) != nil {
		return nil, errors.New("no probe got through, but no time was left to see that a second time")
	}

	next.results = c.sendWithControls(ctx, probes)

	return next, nil
}

// sendWithControls also has each target probe itself in the same way. Silence proves a block only if that works.
func (c check) sendWithControls(ctx context.Context, probes []probe) []result {
	controlOf := func(p probe) probe {
		p.from = p.to

		return p
	}

	all := slices.Clone(probes)
	indexOf := map[probe]int{}

	for _, next := range probes {
		control := controlOf(next)

		if _, known := indexOf[control]; !known {
			indexOf[control] = len(all)
			all = append(all, control)
		}
	}

	results := send(ctx, all, c.ReplyTimeout)

	for i, next := range probes {
		control := results[indexOf[controlOf(next)]]

		if results[i].state == silent && control.state != arrived {
			results[i].state = broken
			results[i].detail = fmt.Sprintf("silence proves no block, since %s does not answer itself (%s)", next.to.host, control.describe(false))
		}
	}

	return results[:len(probes)]
}

// measureSizes finds how large a packet may be, for the first pair of each way that passes only small ones.
func (c check) measureSizes(ctx context.Context, results []result) {
	var ladder []probe

	measured := map[string]*result{}

	for i, next := range results {
		if next.state != onlySmall || next.port != 0 || measured[next.way] != nil {
			continue
		}

		measured[next.way] = &results[i]

		for _, size := range commonSizes {
			if size < next.size {
				smaller := next.probe
				smaller.size = size
				ladder = append(ladder, smaller)
			}
		}
	}

	for _, rung := range send(ctx, ladder, c.ReplyTimeout) {
		if rung.state == arrived {
			measured[rung.way].passing = max(measured[rung.way].passing, rung.size)
		}
	}
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")

	return line
}
