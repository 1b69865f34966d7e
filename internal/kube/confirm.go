package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
)

const (
	// A view of up to this many objects is listed afresh before it may pass.
	cheapToList = 200
	// A watch that has been silent for this long has no backlog.
	lull = 20 * time.Millisecond
)

// errDoubt asks for a fresh list, which has the last word.
var errDoubt = errors.New("the view may be behind")

// confirm guards against a watch that lags or has stalled. Listing thousands of
// objects again would take too long, so there it asks whether the event that
// decided the matter is still the last word on its object, and then takes in
// whatever else the watch had in store.
func (w *waiter) confirm(ctx context.Context, v *view, latest *change, changes <-chan change) error {
	if latest == nil || latest.deleted || w.stableFor > 0 || v.size() <= cheapToList {
		return errDoubt
	}
	id := keyOf(latest.object)
	current, _, err := w.client.list(ctx, query{resource: latest.query.resource, namespace: id.namespace, fields: "metadata.name=" + id.name})
	if err != nil {
		return err
	}
	if object := current[id]; object == nil || object.GetResourceVersion() != latest.object.GetResourceVersion() || !catchUp(v, changes) {
		return errDoubt
	}
	if err := w.judge(v); err != nil || w.last.Met() {
		return err
	}
	return errDoubt
}

// catchUp applies changes until there is a lull, and reports whether one came soon.
func catchUp(v *view, changes <-chan change) bool {
	for began := time.Now(); time.Since(began) < 5*lull; {
		select {
		case next := <-changes:
			if next.err != nil {
				return false
			}
			v.apply(next)
		case <-time.After(lull):
			return len(changes) == 0
		}
	}
	return false
}

func (w *waiter) failure(ctx context.Context, err error) error {
	if w.lastAt.IsZero() && w.trouble == nil || wait.IsFinal(err) {
		w.trouble = err
	}
	if w.lastAt.IsZero() {
		return fmt.Errorf("cannot read the cluster: %w", w.trouble)
	}
	w.Tell(w.last)
	if w.trouble != nil {
		return fmt.Errorf("cannot read the cluster: %w\n%s ago, %s",
			w.trouble, time.Since(w.lastAt).Round(time.Second), Explain(ctx, nil, w.last))
	}
	switch {
	case !w.last.Met():
		return errors.New(Explain(ctx, w.client, w.last))
	case time.Since(w.metSince) < w.stableFor:
		return fmt.Errorf("%s, but only for the last %s; expected %s", w.last.Summary, time.Since(w.metSince).Round(100*time.Millisecond), w.stableFor)
	default:
		return fmt.Errorf("%s as last seen, but the API server did not confirm it in time", w.last.Summary)
	}
}
