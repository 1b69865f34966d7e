package prune

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

func drawRuns(random *rand.Rand, now time.Time) []*runs.Run {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	all := make([]*runs.Run, 1+random.IntN(25))

	files := []string{"x.yaml", "y.yaml"}[:1+random.IntN(2)]

	for i := range all {
		file := pick(files...)

		all[i] = &runs.Run{Name: fmt.Sprint(i), Result: &reports.Result{
			File: file, FileDigest: file,
			Scenario: "deploy", Underlay: pick("a", "a", "a", "b"), Started: now.AddDate(0, 0, i-len(all)),
			Status: events.Status(pick("passed", "passed", "failed", "error")), Labels: map[string]string{"build": pick("1", "2", "3"), "app": pick("x", "y")},
		}}
	}

	return all
}

// opens is a gate that asks for so many passes in a row, and judges each file. An empty underlay or label asks for any.
func opens(all []*runs.Run, underlay, build, app string, passes int) bool {
	picked := slices.DeleteFunc(slices.Clone(all), func(run *runs.Run) bool {
		return underlay != "" && run.Underlay != underlay || build != "" && run.Labels["build"] != build || app != "" && run.Labels["app"] != app
	})

	for _, ofFile := range runs.ByFile(picked) {
		if slices.ContainsFunc(ofFile[max(0, len(ofFile)-passes):], func(run *runs.Run) bool { return run.Status != events.Passed }) {
			return false
		}
	}

	return len(picked) >= passes
}

// Runs go oldest first, so this also holds wherever prune is stopped.
func TestNoPruningOpensAGate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	removed := 0

	for draw := range 600 {
		all := drawRuns(random, now)
		stuck := all[random.IntN(len(all))]
		options := Options{Keep: 1 + random.IntN(3), KeepFailed: time.Duration(random.IntN(3)) * 100 * time.Hour}
		left := slices.Clone(all)

		obstacle := func(run *runs.Run) string {
			if run == stuck && draw%2 == 0 {
				return "it is running"
			}

			return ""
		}

		for _, one := range decide(all, options, now, obstacle) {
			if !one.remove {
				continue
			}

			removed++
			left = slices.DeleteFunc(left, func(run *runs.Run) bool { return run == one.run })

			require.Empty(t, obstacle(one.run))
			require.True(t, slices.ContainsFunc(left, func(run *runs.Run) bool {
				return run.Underlay == one.run.Underlay && run.Started.After(one.run.Started)
			}), "a series' latest was removed")

			for gate := range 3 * 4 * 3 * 3 {
				underlay := []string{"", "a", "b"}[gate%3]
				build := []string{"", "1", "2", "3"}[gate/3%4]
				app := []string{"", "x", "y"}[gate/12%3]
				passes := 1 + gate/36

				if opens(left, underlay, build, app, passes) {
					require.True(t, opens(all, underlay, build, app, passes), "draw %d, without run %s", draw, one.run.Name)
				}
			}
		}
	}

	require.Greater(t, removed, 500)
}

func TestARunningRunDoesNotDisplaceTheLastVerdict(t *testing.T) {
	all := []*runs.Run{
		{Result: &reports.Result{Scenario: "deploy", Status: events.Failed}},
		{Result: &reports.Result{Scenario: "deploy", Status: events.Interrupted}},
	}

	for obstacle, isRemoved := range map[string]bool{stillRunning: false, "": true} {
		fates := decide(all, Options{Keep: 1}, time.Now(), func(run *runs.Run) string {
			if run == all[1] {
				return obstacle
			}

			return ""
		})

		require.Equal(t, isRemoved, fates[0].remove)
	}
}

func TestAFailedCellStaysWhileAPassFromBeforeTheMatrixDoes(t *testing.T) {
	night := func(digest, build string, variant map[string]string, status events.Status) *runs.Run {
		return &runs.Run{Result: &reports.Result{
			Scenario: "deploy", File: "deploy.yaml", FileDigest: digest, Variant: variant, Status: status, Labels: map[string]string{"build": build},
		}}
	}

	cell := map[string]string{"os": "a"}
	all := []*runs.Run{night("plain", "411", nil, events.Passed), night("matrix", "411", cell, events.Failed), night("matrix", "412", cell, events.Passed)}

	fates := decide(all, Options{Keep: 1}, time.Now(), func(*runs.Run) string { return "" })

	require.False(t, fates[1].remove)
}
