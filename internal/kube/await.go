package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/wait"
)

const (
	// tick paces the console, and the verdicts that turn on time or on power rather than on an event.
	tick         = 250 * time.Millisecond
	longestPause = time.Second
	mostWarnings = 20
)

type waiter struct {
	*Cluster
	goal      Goal
	stableFor time.Duration
	client    *Client
	firstSeen map[string]time.Time
	endings   endings
	narrator  narrator

	last   Verdict
	lastAt time.Time
	// metSince is when the goal was first met with last's fingerprint, or zero.
	metSince time.Time
	toldAt   time.Time
	// stillConnecting speaks up if there has been nothing better to tell.
	stillConnecting *time.Timer
	// trouble is why the cluster cannot be seen now.
	trouble error
}

// Await returns a summary once the goal has been met for stableFor, and
// otherwise, when ctx ends, an error that names what is in the way.
func (c *Cluster) Await(ctx context.Context, goal Goal, stableFor time.Duration) (string, error) {
	w := &waiter{Cluster: c, goal: goal, stableFor: stableFor, firstSeen: map[string]time.Time{}, endings: endings{}}
	defer func() { w.client.Close() }()
	w.stillConnecting = time.AfterFunc(time.Second, func() { c.Waiting("the Kubernetes API") })
	defer w.stillConnecting.Stop()
	if c.Once {
		w.stillConnecting.Stop()
	}
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := w.follow(ctx)
		switch {
		case err == nil && w.last.Met():
			c.Tell(w.last)
			return w.last.Summary, nil
		case err == nil, wait.IsFinal(err), wait.Ended(ctx):
			return "", w.failure(ctx, err)
		case errors.Is(err, errDoubt):
			pause = 25 * time.Millisecond
			continue
		case errors.Is(err, errWatchEnded):
			// Its host may have died, and only Connect lets the next one overtake it.
			w.client.Close()
			w.client = nil
		default:
			w.trouble = err
			w.stillConnecting.Stop()
			c.Waiting("the Kubernetes API: " + brief(err.Error()))
			c.Abandon(w.client)
			w.client = nil
		}
		if time.Since(began) > 5*longestPause {
			pause = 25 * time.Millisecond
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return "", w.failure(ctx, err)
		}
	}
}

// Abandon closes a client that failed, so that the next Connect tries the other gateways first.
func (c *Cluster) Abandon(client *Client) {
	if client != nil {
		c.failed = client.gateway.Name
		client.Close()
	}
}

// Tell passes on the warnings of a last verdict.
func (c *Cluster) Tell(verdict Verdict) {
	slices.Sort(verdict.Warnings)
	for i, warning := range verdict.Warnings {
		if i == mostWarnings {
			c.Warn(fmt.Sprintf("and %d more warnings", len(verdict.Warnings)-i))
			break
		}
		c.Warn(warning)
	}
}

// follow lists and then watches. It returns nil once the last verdict is the final one.
func (w *waiter) follow(ctx context.Context) (err error) {
	if w.client == nil {
		if w.client, err = w.Connect(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes := make(chan change, 1024)
	listedAt := time.Now()
	v := w.watchedView(ctx, changes)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var latest *change
	for fresh := true; ; fresh = false {
		if err := w.judge(v); err != nil {
			return err
		}
		// What cannot come right needs no confirmation, however late the watch has told of it.
		if w.last.hopeless || w.Once {
			return nil
		}
		w.tellProgress(ctx)
		if w.last.Met() && time.Since(w.metSince) >= w.stableFor {
			if fresh && (w.stableFor == 0 || listedAt.Sub(w.metSince) >= w.stableFor) {
				return nil
			}
			return w.confirm(ctx, v, latest, changes)
		}
		if latest, err = w.advance(ctx, v, changes, ticker.C); err != nil {
			return err
		}
	}
}

func (w *waiter) watchedView(ctx context.Context, changes chan<- change) *view {
	client := w.client
	send := func(c change) {
		select {
		case changes <- c:
		case <-ctx.Done():
		}
	}
	return &view{objects: map[query]map[key]metav1.Object{}, firstSeen: w.firstSeen, endings: w.endings, fetch: func(q query) (map[key]metav1.Object, error) {
		objects, version, err := client.list(ctx, q)
		if err == nil {
			go func() { send(change{err: client.watch(ctx, q, version, send)}) }()
		}
		return objects, err
	}}
}

func (w *waiter) judge(v *view) error {
	v.lab, v.now = w.Lab(), time.Now()
	verdict := w.goal.judge(v)
	if v.err != nil {
		return v.err
	}
	switch {
	case !verdict.Met():
		w.metSince = time.Time{}
	case w.metSince.IsZero() || verdict.fingerprint != w.last.fingerprint:
		w.metSince = time.Now()
	}
	w.last, w.lastAt, w.trouble = verdict, v.now, nil
	return nil
}

// tellProgress speaks once a second, and at once when it has learnt a reason.
func (w *waiter) tellProgress(ctx context.Context) {
	if !w.narrator.hasNews() && time.Since(w.toldAt) < time.Second {
		return
	}

	w.stillConnecting.Stop()

	switch {
	case !w.last.Met():
		line := w.narrator.line(ctx, w.client, w.last)
		if w.narrator.awaitsFirstAnswer() {
			return
		}

		w.Waiting(line)
	case w.stableFor > 0:
		w.Waiting(fmt.Sprintf("%s, and must stay so for %s", w.last.Summary, w.stableFor))
	}

	w.toldAt = time.Now()
}

// advance waits for a tick or a change, and takes in all the changes that have come.
func (w *waiter) advance(ctx context.Context, v *view, changes <-chan change, ticks <-chan time.Time) (latest *change, err error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-ticks:
		if gateway := w.client.gateway; gateway.Host.Off() {
			return nil, fmt.Errorf("%s was powered off", gateway.Name)
		}
		if len(changes) == 0 {
			return nil, nil
		}
	case first := <-changes:
		if latest = &first; first.err != nil {
			return nil, first.err
		}
		v.apply(first)
	}
	for range len(changes) {
		next := <-changes
		if latest = &next; next.err != nil {
			return nil, next.err
		}
		v.apply(next)
	}
	return latest, nil
}
