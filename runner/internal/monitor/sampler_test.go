package monitor_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/runner/internal/monitor"
)

const (
	ms    = time.Millisecond
	every = 100 * ms
)

var errRefused = errors.New("refused")

// service answers a request that is made at some time since the start. The tests' clock is synctest's, so they take no time.
type service func(ctx context.Context, at time.Duration) error

// seen is what a watch has told.
type seen struct {
	outages, gaps  []time.Duration
	open, complete bool
	changes        int
	tries, omitted int
	took           time.Duration
}

func watch(t *testing.T, rules monitor.Rules, step time.Duration, answer service) (got seen) {
	t.Helper()

	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		tally := &monitor.Tally{}

		var down time.Time

		tell := func(change monitor.Change) {
			got.changes++

			switch {
			case change.Type == events.MonitorGap:
				got.gaps = append(got.gaps, change.At.Sub(change.Since))
			case change.Type == events.MonitorDown:
				down = change.At
				got.open = true
			case got.open:
				got.outages = append(got.outages, change.At.Sub(down))
				got.open = false
			}
		}

		sampler := monitor.Sampler{
			Tracker: monitor.Tracker{Rules: rules, Tally: tally, Tell: tell},
			Probe:   func(ctx context.Context) (string, error) { return "", answer(ctx, time.Since(began)) },
		}

		ended := make(chan bool, 1)

		sampler.First(t.Context())
		time.AfterFunc(step, func() { ended <- true })

		got.complete = sampler.Run(t.Context(), ended)
		got.tries, got.omitted = tally.Counts()
		got.took = time.Since(began)
	})

	return got
}

func rules(maxOutage time.Duration) monitor.Rules {
	return monitor.Rules{Every: every, MaxOutage: maxOutage, Timeout: time.Minute}
}

// downBetween is a service that takes 5 ms, and does otherwise for a time.
func downBetween(from, to time.Duration, otherwise service) service {
	return func(ctx context.Context, at time.Duration) error {
		if at >= from && at < to {
			return otherwise(ctx, at)
		}

		return wait.Sleep(ctx, 5*ms)
	}
}

func refuse(context.Context, time.Duration) error { return errRefused }

func neverAnswer(ctx context.Context, _ time.Duration) error { return wait.Sleep(ctx, time.Hour) }

func TestAnOutageIsMeasuredHoweverRequestsFail(t *testing.T) {
	for _, from := range []time.Duration{1001 * ms, 1050 * ms, 1099 * ms} {
		to := from + 2*time.Second

		for name, failure := range map[string]service{
			"refused": refuse,
			"dropped": neverAnswer,
			"frozen":  func(ctx context.Context, at time.Duration) error { return wait.Sleep(ctx, to-at) },
		} {
			for _, maxOutage := range []time.Duration{300 * ms, time.Second, 1800 * ms} {
				got := watch(t, rules(maxOutage), 5*time.Second, downBetween(from, to, failure))

				require.Len(t, got.outages, 1, "%s, max_outage %s", name, maxOutage)
				assert.InDelta(t, 2, got.outages[0].Seconds(), 0.11, "%s, max_outage %s", name, maxOutage)
				assert.Empty(t, got.gaps)
			}
		}
	}
}

func TestARequestThatHangsDoesNotLengthenTheOutage(t *testing.T) {
	got := watch(t, rules(5*time.Second), 10*time.Second, downBetween(time.Second, 3*time.Second, neverAnswer))

	require.Len(t, got.outages, 1)
	assert.InDelta(t, 2, got.outages[0].Seconds(), 0.11)
}

func TestASlowCheckNeverOverlapsItself(t *testing.T) {
	var running atomic.Int32

	got := watch(t, rules(0), time.Minute, func(ctx context.Context, _ time.Duration) error {
		defer running.Add(-1)

		assert.EqualValues(t, 1, running.Add(1))

		return wait.Sleep(ctx, 4*time.Second)
	})

	assert.Equal(t, 1, got.changes, "only the first answer")
	assert.True(t, got.complete)
}

func TestACheckThatIsAlwaysTooSlowNeverComesUp(t *testing.T) {
	got := watch(t, rules(time.Second), 5*time.Second, func(context.Context, time.Duration) error {
		time.Sleep(2 * time.Second)

		return nil
	})

	assert.True(t, got.open)
}

func TestTheLastTryComesAfterTheStep(t *testing.T) {
	slow := monitor.Rules{Every: time.Hour, Timeout: time.Minute}
	got := watch(t, slow, time.Second, downBetween(time.Second, time.Hour, refuse))

	assert.True(t, got.open)
	assert.Equal(t, 2, got.tries)
}

func TestAnOutageAtTheEndIsWaitedOutForMaxOutage(t *testing.T) {
	got := watch(t, rules(5*time.Second), time.Second, downBetween(900*ms, 3*time.Second, refuse))
	assert.Len(t, got.outages, 1)

	got = watch(t, rules(5*time.Second), time.Second, downBetween(900*ms, time.Hour, refuse))
	assert.True(t, got.open)
	assert.Less(t, got.took, 7*time.Second)

	got = watch(t, rules(time.Hour), time.Second, refuse)
	assert.True(t, got.open)
	assert.Less(t, got.took, 2*time.Second, "what has never answered is not waited for")
}

func TestWhatWasNotSeenIsAGap(t *testing.T) {
	off := func(context.Context, time.Duration) error { return monitor.UnseenError("off") }
	got := watch(t, rules(0), 5*time.Second, downBetween(time.Second, 2*time.Second, off))

	assert.Len(t, got.gaps, 1)
	assert.Empty(t, got.outages)

	frozen := func(ctx context.Context, at time.Duration) error { return wait.Sleep(ctx, 9*time.Second-at) }
	got = watch(t, rules(0), 12*time.Second, downBetween(time.Second, 9*time.Second, frozen))

	require.Len(t, got.gaps, 1, "no max_outage makes an outage of a slow answer, but nor is it counted as up")
	assert.InDelta(t, 8, got.gaps[0].Seconds(), 0.2)
}

func TestAnHourOfFlappingIsToldInFewChangesThatHoldTheLongestOutage(t *testing.T) {
	got := watch(t, rules(time.Minute), time.Hour, func(_ context.Context, at time.Duration) error {
		isLong := at >= 50*time.Minute && at < 50*time.Minute+7*time.Second
		if isLong || at/every%2 == 1 {
			return errRefused
		}

		return nil
	})

	assert.Less(t, got.changes, 1010)
	assert.Greater(t, got.omitted, 17_000)
	assert.InDelta(t, 7, got.outages[len(got.outages)-1].Seconds(), 0.2)
}
