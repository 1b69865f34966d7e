package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/scenarios"
)

func TestPausesBetweenTries(t *testing.T) {
	const s = time.Second
	for _, test := range []struct {
		retry *scenarios.Retry
		want  []time.Duration
	}{
		{nil, nil},
		{&scenarios.Retry{Count: 3}, []time.Duration{s, s}},
		{&scenarios.Retry{Count: 5, Delay: new(2 * s), Backoff: 2, MaxDelay: 10 * s}, []time.Duration{2 * s, 4 * s, 8 * s, 10 * s}},
		{&scenarios.Retry{For: 25 * s, Delay: new(10 * s)}, []time.Duration{10 * s, 10 * s, 5 * s}},
		{&scenarios.Retry{For: time.Hour, Count: 2}, []time.Duration{s}},
	} {
		var pauses []time.Duration
		var elapsed time.Duration
		for {
			pause, again := newRetryPolicy(test.retry).Pause(len(pauses)+1, elapsed)
			if !again {
				break
			}
			pauses, elapsed = append(pauses, pause), elapsed+pause
		}
		assert.Equal(t, test.want, pauses)
	}
	pause, _ := newRetryPolicy(&scenarios.Retry{Count: 1e6, Backoff: 10}).Pause(5000, 0)
	assert.Equal(t, 24*time.Hour, pause, "backoff does not overflow")
}
