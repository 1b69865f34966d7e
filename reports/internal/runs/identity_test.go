package runs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/reports"
)

// stepsOf reads steps written as description:digest.
func stepsOf(text string) []Outcome {
	var steps []reports.Step

	for i, word := range strings.Fields(text) {
		description, digest, _ := strings.Cut(word, ":")
		steps = append(steps, reports.Step{ID: fmt.Sprint(i + 1), Phase: "steps", Description: description, Digest: digest})
	}
	return OutcomesOf(steps)
}

func TestStepsKeepTheirIdentity(t *testing.T) {
	for name, c := range map[string]struct {
		runs []string
		want []int
	}{
		"one is inserted":                      {[]string{"a:1 b:2", "a:1 new:3 b:2"}, []int{0, 2, 1}},
		"a namesake is inserted ahead":         {[]string{"sync:1 sync:2", "sync:3 sync:1 sync:2"}, []int{2, 0, 1}},
		"a namesake is removed":                {[]string{"sync:1 sync:2 sync:3", "sync:1 sync:3"}, []int{0, 2}},
		"an exact twin is inserted elsewhere":  {[]string{"a:1 b:2 sync:9 c:3", "a:1 sync:9 b:2 sync:9 c:3"}, []int{0, 4, 1, 2, 3}},
		"one of two namesakes is edited":       {[]string{"sync:1 sync:2", "sync:7 sync:2"}, []int{0, 1}},
		"one is renamed":                       {[]string{"a:1 b:2", "a:1 better:2"}, []int{0, 1}},
		"one is replaced":                      {[]string{"a:1 b:2", "a:1 c:3"}, []int{0, 2}},
		"two change places":                    {[]string{"a:1 b:2", "b:2 a:1"}, []int{1, 0}},
		"one comes back":                       {[]string{"a:1 b:2 c:3", "a:1 c:3", "a:1 b:5 c:3"}, []int{0, 1, 2}},
		"namesakes without digests, by places": {[]string{"a b sync c", "a sync b sync c"}, []int{0, 4, 1, 2, 3}},
		"no digest is no likeness":             {[]string{"a", "b"}, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			var tracker Tracker
			var ids []int
			for _, run := range c.runs {
				ids = tracker.Follow(stepsOf(run))
			}
			assert.Equal(t, c.want, ids)
			assert.Equal(t, ids, slices.DeleteFunc(tracker.Order, func(id int) bool { return !slices.Contains(ids, id) }))
		})
	}
}

func TestARemovedStepStaysBesideItsNeighbour(t *testing.T) {
	var tracker Tracker
	tracker.Follow(stepsOf("a:1 b:2 c:3"))
	tracker.Follow(stepsOf("new:4 a:1 c:3"))
	assert.Equal(t, []int{3, 0, 1, 2}, tracker.Order)
}
