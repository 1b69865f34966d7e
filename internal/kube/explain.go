package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// grace is how long a check may run over its time to say why it failed.
	grace        = 2 * time.Second
	mostBlockers = 50
	mostCauses   = 3
	mostLookups  = 10
)

// explanation is a line of a failure, and the blocker that it is about.
type explanation struct {
	text  string
	about blocker
}

// Explain is the summary, and a line for each thing in the way. With a client,
// which may be nil, each line gets the reason that the cluster knows.
func Explain(ctx context.Context, client *Client, verdict Verdict) string {
	lines := []explanation{{text: verdict.Summary}}

	if len(verdict.blockers) == 1 && verdict.blockers[0].why == verdict.Summary {
		lines[0].about = verdict.blockers[0]
	} else {
		lines = append(lines, explanations(verdict.blockers, "  ", mostBlockers)...)
	}

	if client != nil {
		client.addReasons(ctx, lines)
	}

	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.text
	}

	return strings.Join(texts, "\n")
}

func explanations(blockers []blocker, indent string, most int) []explanation {
	var lines []explanation

	for i, b := range slices.SortedFunc(slices.Values(blockers), blocker.compare) {
		if i == most {
			return append(lines, explanation{text: fmt.Sprintf("%sand %d more", indent, len(blockers)-most)})
		}

		lines = append(lines, explanation{text: indent + b.String(), about: b})
		if b.causes != nil {
			lines = append(lines, explanations(b.causes(), indent+"  ", mostCauses)...)
		}
	}

	return lines
}

func (c *Client) addReasons(ctx context.Context, lines []explanation) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()

	ask := c.reasons(ctx)

	var lookups errgroup.Group
	lookups.SetLimit(mostLookups)

	for i := range lines {
		lookups.Go(func() error {
			lines[i].text += ask.of(lines[i].about)
			return nil
		})
	}

	_ = lookups.Wait() // none returns an error
}
