package bisect

import (
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/cmd/internal/trial"
	"github.com/seatrial/seatrial/fixtures/seeded"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
)

// ended is a run of two steps, of which "flake" fails the first and any other cause the second.
func ended(how string) trial.Outcome {
	result := &reports.Result{Status: events.Passed, Steps: []reports.Step{{ID: "1", Status: events.Passed}, {ID: "2", Status: events.Passed}}}

	switch how {
	case "lab":
		result = &reports.Result{Status: events.Error}
	case "flake":
		result.Steps[1].Status = events.NotRun
		fail(result, 0, how)
	case "pass":
	default:
		fail(result, 1, how)
	}

	return trial.OutcomeOf(result, "", "")
}

func fail(result *reports.Result, step int, cause string) {
	result.Status = events.Failed
	result.Steps[step].Status = events.Failed
	result.Steps[step].Cause = &reports.Cause{Line: cause, Signature: cause}
}

func searchOf(builds, repeat int, how func(build, n int) string) (Report, error) {
	values, _ := count("0", strconv.Itoa(builds-1))

	s := search{Over: Over{Key: "build", Values: values}, repeat: repeat, heard: func(Run) {}}
	s.try = func(value string, n int) (trial.Outcome, error) {
		build, _ := strconv.Atoi(value)

		return ended(how(build, n)), nil
	}

	return s.run()
}

func bugFrom(first, build int) string {
	if build >= first {
		return "bug"
	}

	return "pass"
}

func TestTheFirstBadOfFortyBuildsTakesAtMostSevenRuns(t *testing.T) {
	for first := range 40 {
		report, err := searchOf(40, 1, func(build, _ int) string { return bugFrom(first, build) })
		require.NoError(t, err)

		assert.Equal(t, strconv.Itoa(first), report.FirstBad)
		assert.Equal(t, first > 0, report.Exact())
		assert.LessOrEqual(t, len(report.Runs), 1+bits.Len(40-1))
	}
}

func TestWhatIsSetAsideIsNeverBlamed(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		builds := rapid.SliceOfN(rapid.SampledFrom([]string{"", "", "", "other", "flake"}), 2, 50).Draw(t, "broken")
		builds[len(builds)-1] = ""
		first := rapid.IntRange(0, len(builds)-1).Draw(t, "first")

		report, err := searchOf(len(builds), 1, func(build, _ int) string {
			if builds[build] != "" {
				return builds[build]
			}

			return bugFrom(first, build)
		})
		require.NoError(t, err)

		bad := first
		for builds[bad] != "" {
			bad++
		}

		good := first - 1
		for good >= 0 && builds[good] != "" {
			good--
		}

		assert.Equal(t, strconv.Itoa(bad), report.FirstBad)
		assert.Len(t, report.Undecided, bad-good-1)
		assert.Equal(t, good >= 0 && good == bad-1, report.Exact())
	})
}

func TestRepeatSeesThroughFlakes(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		first := rapid.IntRange(1, 39).Draw(t, "first")
		// Each build shows what it is in one of its three runs, and in the others either hides it or flakes.
		telling := rapid.SliceOfN(rapid.IntRange(0, 2), 40, 40).Draw(t, "telling")
		otherwise := rapid.SampledFrom([]string{"pass", "flake", "lab"}).Draw(t, "otherwise")

		report, err := searchOf(40, 3, func(build, n int) string {
			if n == telling[build] {
				return bugFrom(first, build)
			}

			return otherwise
		})
		require.NoError(t, err)

		assert.True(t, report.Exact())
		assert.Equal(t, strconv.Itoa(first), report.FirstBad)
		assert.Equal(t, "bug", report.Cause.Line)
	})
}

func TestASearchEndsWhereThereIsNothingToGoBy(t *testing.T) {
	_, err := searchOf(40, 2, func(int, int) string { return "pass" })
	require.ErrorIs(t, err, trial.ErrNoFailure)

	_, err = searchOf(40, 1, func(int, int) string { return "lab" })
	require.ErrorIs(t, err, trial.ErrLab)

	report, err := searchOf(40, 1, func(build, _ int) string {
		if build == 39 {
			return "bug"
		}

		return "lab"
	})
	require.ErrorIs(t, err, trial.ErrLab)
	assert.Len(t, report.Runs, 1+mostLabErrors)
	assert.Len(t, report.Undecided, 39)
}

func TestValuesAreARangeAListOrAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "builds")
	require.NoError(t, os.WriteFile(file, []byte("\uFEFF# oldest first\r\n1.9\r\n\r\n 1.10\r\n"), 0o600))

	for text, want := range map[string]string{
		"b=9..11": "9 10 11", "b=008..010": "008 009 010", "b=2..0": "2 1 0", "a.b=x, y=1": "x y=1", "b=@" + file: "1.9 1.10",
	} {
		over, err := ParseOver(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, strings.Join(over.Values, " "))
	}

	for text, want := range map[string]string{
		"1..4": "expected KEY=", "b=4": "found 1", "b=1.2..1.9": "found 1", "b=a,,c": "value 2", "b=a,b,a": "a is listed twice",
		"b=1..3,7": "in a list", "b=1..999999999999": "at most 100000", "b=@/no/such": "/no/such", "token=a,b": "secret",
	} {
		_, err := ParseOver(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAFlakeInTheFailingStepIsNotSearchedFor(t *testing.T) {
	report, err := searchOf(40, 2, func(build, n int) string {
		if n == 0 && (build == 39 || build == 19) {
			return "other"
		}

		return bugFrom(30, build)
	})
	require.NoError(t, err)
	assert.Equal(t, "bug", report.Cause.Line)
	assert.Equal(t, "30", report.FirstBad)

	_, err = searchOf(40, 2, func(_, n int) string { return "cause " + strconv.Itoa(n) })
	require.ErrorIs(t, err, trial.ErrNoFailure)
	assert.ErrorContains(t, err, `as often with "cause 0" as with "cause 1"`)
}

// searchIn is searchOf for 40 builds whose results are given whole.
func searchIn(t *testing.T, resultOf func(build int) *reports.Result) Report {
	values, _ := count("0", "39")

	s := search{Over: Over{Key: "build", Values: values}, repeat: 1, heard: func(Run) {}}
	s.try = func(value string, _ int) (trial.Outcome, error) {
		build, _ := strconv.Atoi(value)

		return trial.OutcomeOf(resultOf(build), "", value), nil
	}

	report, err := s.run()
	require.NoError(t, err)

	return report
}

func TestTheStepsOfALoopAreNotOneStep(t *testing.T) {
	report := searchIn(t, func(build int) *reports.Result {
		result := &reports.Result{Status: events.Passed, Steps: []reports.Step{
			{ID: "1", Source: "s.yaml:4", Description: "is-active ntp", Status: events.Passed},
			{ID: "2", Source: "s.yaml:4", Description: "is-active vrouter on 10.0.39.7", Status: events.Passed},
		}}

		// The loop has had one more step, so ntp's id was vrouter's.
		if build < 35 {
			result.Steps[0].ID = "2"
			result.Steps[1].ID = "3"
		}

		if build >= 30 {
			fail(result, 1, "inactive")
		} else if build >= 10 {
			fail(result, 0, "inactive")
		}

		return result
	})

	assert.Equal(t, "30", report.FirstBad)
}

func TestAPassThatSkippedTheFailingHostIsNotGood(t *testing.T) {
	report := searchIn(t, func(build int) *reports.Result {
		hosts := []reports.Host{{Name: "a", Status: events.Passed}, {Name: "b", Status: events.Passed}}
		result := &reports.Result{Status: events.Passed, Steps: []reports.Step{{ID: "1", Status: events.Passed, Hosts: hosts}}}

		if build == 19 {
			hosts[1].Status = events.Skipped
			result.Caveats = []string{events.Unchecked}
		} else if build >= 12 {
			hosts[1].Status = events.Failed
			fail(result, 0, "bug")
		}

		return result
	})

	assert.Equal(t, "12", report.FirstBad)
	assert.True(t, report.Exact())
}
