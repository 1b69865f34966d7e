package plan

import (
	"cmp"
	"math"
	"time"

	"github.com/seatrial/seatrial/scenarios"
)

// Backoff stops here, unless max_delay says otherwise.
const longestPause = 24 * time.Hour

// RetryPolicy says how often a step is tried.
type RetryPolicy struct {
	// Count is 0 where only For limits the tries.
	Count                int
	Delay, MaxDelay, For time.Duration
	Backoff              float64
}

func newRetryPolicy(retry *scenarios.Retry) RetryPolicy {
	policy := RetryPolicy{Count: 1, Delay: time.Second}
	if retry == nil {
		return policy
	}

	if retry.Count > 0 || retry.For > 0 {
		policy.Count = retry.Count
	}

	if retry.Delay != nil {
		policy.Delay = *retry.Delay
	}

	policy.Backoff = retry.Backoff
	policy.MaxDelay = retry.MaxDelay
	policy.For = retry.For

	return policy
}

// Pause returns the wait before the next try, or false if there is none. Under
// "for", the last try comes when the time is up and not a long pause before.
func (p RetryPolicy) Pause(used int, elapsed time.Duration) (time.Duration, bool) {
	outOfTries := p.Count > 0 && used >= p.Count
	outOfTime := p.For > 0 && elapsed >= p.For

	if outOfTries || outOfTime {
		return 0, false
	}

	longest := cmp.Or(p.MaxDelay, max(p.Delay, longestPause))
	if p.For > 0 {
		longest = min(longest, p.For-elapsed)
	}

	factor := min(math.Pow(max(p.Backoff, 1), float64(used-1)), math.MaxInt32)

	return time.Duration(min(float64(p.Delay)*factor, float64(longest))), true
}
