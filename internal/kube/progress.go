package kube

import (
	"context"
	"slices"
	"strings"
	"time"
)

const (
	// A cluster keeps no index of its events, so they are asked for sparingly.
	newSubjectPause  = time.Second
	sameSubjectPause = 5 * time.Second
)

// lead returns the blocker that says most, and the pod behind it if it is a workload.
// An object that is in trouble says more than a number that is short because of it.
func (v *Verdict) lead() []blocker {
	if v.Met() {
		return nil
	}

	first := slices.MinFunc(v.blockers, func(a, b blocker) int {
		switch {
		case a.object != nil && b.object == nil:
			return -1
		case a.object == nil && b.object != nil:
			return 1
		}

		return a.compare(b)
	})

	if first.causes == nil {
		return []blocker{first}
	}

	causes := first.causes()
	if len(causes) == 0 {
		return []blocker{first}
	}

	return []blocker{first, slices.MinFunc(causes, blocker.compare)}
}

// Progress is the summary and the first thing in the way.
func (v *Verdict) Progress() string { return progressLine(v.Summary, v.lead()) }

func progressLine(summary string, lead []blocker) string {
	parts := []string{summary}

	for _, b := range lead {
		if b.why != summary {
			parts = append(parts, b.String())
		}
	}

	return strings.Join(parts, "; ")
}

// Progress is [Verdict.Progress] with the reason that the cluster knows.
func (c *Client) Progress(ctx context.Context, verdict Verdict) string {
	lead := verdict.lead()
	if len(lead) == 0 {
		return verdict.Summary
	}

	return progressLine(verdict.Summary, lead) + c.briefReason(ctx, lead[len(lead)-1])
}

func (c *Client) briefReason(ctx context.Context, b blocker) string {
	ctx, cancel := context.WithTimeout(ctx, sameSubjectPause)
	defer cancel()

	ask := c.reasons(ctx)
	ask.brief = true

	return ask.of(b)
}

// narrator adds the cluster's reason to the line of a check that waits.
// It asks in the background, one question at a time, so that no verdict waits for an answer.
type narrator struct {
	// pending gets the answer to the question under way. It is nil while there is none.
	pending chan reason
	askedAt time.Time
	known   reason
}

// awaitsFirstAnswer reports whether the first reason is about to come. A console
// that prints only now and then should not spend its first line on less.
func (n *narrator) awaitsFirstAnswer() bool {
	return n.known == reason{} && n.pending != nil && time.Since(n.askedAt) < newSubjectPause
}

// reason is why the blocker that is named subject is in the way.
type reason struct{ subject, text string }

// hasNews takes in an answer that has come, and reports whether it differs from the last.
func (n *narrator) hasNews() bool {
	select {
	case answer := <-n.pending:
		changed := answer != n.known
		n.known = answer
		n.pending = nil

		return changed
	default:
		return false
	}
}

// line returns the progress of a verdict that is not met, with what is known of its reason by now.
func (n *narrator) line(ctx context.Context, client *Client, verdict Verdict) string {
	lead := verdict.lead()
	cause := lead[len(lead)-1]
	line := progressLine(verdict.Summary, lead)

	pause := newSubjectPause
	if n.known.subject == cause.subject() {
		line += n.known.text
		pause = sameSubjectPause
	}

	if n.pending == nil && time.Since(n.askedAt) >= pause {
		answers := make(chan reason, 1)
		n.pending = answers
		n.askedAt = time.Now()

		go func() { answers <- reason{cause.subject(), client.briefReason(ctx, cause)} }()
	}

	return line
}
