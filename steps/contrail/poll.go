package contrail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/contrail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
)

const (
	longestPause = 2 * time.Second
	// contrail-status waits some seconds for each daemon that hangs, and Salt for each minion.
	askTimeout   = 3 * time.Minute
	mostAtOnce   = 64
	mostProblems = 50
)

// round is one look at all the nodes. A verdict never mixes rounds, since the
// active instance of a service can move between them.
type round struct {
	reports []contrail.Report
	// obstacle is what is wrong besides the reports, such as pods that are not ready.
	obstacle error
	// waitsFor, if set, is the obstacle in one line.
	waitsFor string
}

// poll looks until Contrail is healthy or ctx ends, and returns what the last whole round found.
func (c *check) poll(ctx context.Context, env *steps.Env, rules contrail.Rules, look func(context.Context) round) error {
	var last *round
	var verdict contrail.Verdict
	var healthySince time.Time
	slowStart := time.AfterFunc(time.Second, func() {
		if !env.Once {
			env.Waiting("Contrail's status")
		}
	})
	err := wait.Until(ctx, longestPause, func() error {
		began := time.Now()
		next := look(ctx)
		slowStart.Stop()
		if last != nil && wait.Ended(ctx) {
			return context.Cause(ctx)
		}
		last, verdict = &next, contrail.Judge(next.reports, rules)
		switch {
		case next.obstacle != nil:
			healthySince = time.Time{}
			env.Waiting(cmp.Or(next.waitsFor, contrail.Excerpt(next.obstacle.Error())))
			return next.obstacle
		case !verdict.Healthy:
			healthySince = time.Time{}
			env.Waiting(verdict.Summary() + "; " + verdict.Problems[0].String())
			return errors.New(verdict.Summary())
		case healthySince.IsZero():
			healthySince = time.Now()
		}
		if c.StableFor > 0 && began.Sub(healthySince) < c.StableFor {
			env.Waiting(fmt.Sprintf("%s, and must stay so for %s", verdict.Summary(), c.StableFor))
			return fmt.Errorf("%s, but only for the last %s; expected %s", verdict.Summary(), time.Since(healthySince).Round(time.Second), c.StableFor)
		}
		return nil
	})
	record(env, last.reports, verdict)
	if err == nil || verdict.Healthy || len(last.reports) == 0 && last.obstacle != nil {
		return err
	}
	return errors.Join(errors.New(describe(verdict)), last.obstacle)
}

// record logs what was understood and never the output itself, which can hold passwords.
func record(env *steps.Env, reports []contrail.Report, verdict contrail.Verdict) {
	observe(env, reports, verdict)
	for _, report := range reports {
		for _, line := range report.Lines() {
			fmt.Fprintln(env.Log, line)
		}
	}
	if len(reports) > 0 {
		fmt.Fprintln(env.Log, verdict.Summary())
	}
	for _, warning := range verdict.Warnings[:min(len(verdict.Warnings), mostProblems)] {
		env.Warn(warning)
	}
}

func describe(verdict contrail.Verdict) string {
	lines := []string{verdict.Summary()}
	for i, problem := range verdict.Problems {
		if i == mostProblems {
			lines = append(lines, fmt.Sprintf("and %d more", len(verdict.Problems)-i))
			break
		}
		lines = append(lines, problem.String())
	}
	return strings.Join(lines, "\n  ")
}

// gather asks all at once, and keeps their order.
func gather[T any](ctx context.Context, sources []T, ask func(context.Context, T) []contrail.Report) []contrail.Report {
	reports := make([][]contrail.Report, len(sources))
	var group errgroup.Group
	group.SetLimit(mostAtOnce)
	for i, source := range sources {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, askTimeout)
			defer cancel()
			reports[i] = ask(ctx, source)
			return nil
		})
	}
	_ = group.Wait() // a failure is a report too
	return slices.Concat(reports...)
}
