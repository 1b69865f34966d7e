package trial

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
)

// Survey makes repeat runs of one input. While two causes are as likely the [Target], it makes up to as many again.
func Survey(name string, repeat int, try func(n int) (Outcome, error)) ([]Outcome, error) {
	var runs []Outcome

	for {
		outcome, err := try(len(runs))
		if err != nil {
			return nil, err
		}

		runs = append(runs, outcome)
		if len(runs) < repeat {
			continue
		}

		target, _ := Target(runs)

		rival, isContested := rivalOf(target, runs)
		if !isContested {
			return runs, nil
		}

		if len(runs) == 2*repeat {
			return nil, fmt.Errorf("%s has failed as often with %q as with %q, so %w; give a larger --repeat", name, target.Line, rival.Line, ErrNoFailure)
		}
	}
}

// rivalOf returns a failure that scores as the target does, and that never came with it. One of the two is a flake.
func rivalOf(target Failure, runs []Outcome) (rival Failure, found bool) {
	for _, run := range runs {
		for _, failure := range run.Failures {
			cameTogether := slices.ContainsFunc(runs, func(other Outcome) bool { return other.Has(target) && other.Has(failure) })

			if !cameTogether && score(failure, runs) == score(target, runs) {
				return failure, true
			}
		}
	}

	return Failure{}, false
}

// Target picks the failure to search for from runs with the same input, and reports whether they have any.
// A step that has passed in one of them is flaky, so a failure that no run contradicts comes first.
// Then the most frequent does, and then the earliest.
func Target(runs []Outcome) (target Failure, found bool) {
	best := 0

	for _, run := range runs {
		for _, failure := range run.Failures {
			if points := score(failure, runs); points > best {
				best = points
				target = failure
			}
		}
	}

	return target, best > 0
}

func score(failure Failure, runs []Outcome) int {
	points := 0

	for _, run := range runs {
		if run.Has(failure) {
			points++
		}
	}

	if IsSteady(failure, runs) {
		points += len(runs)
	}

	return points
}

// IsSteady reports whether the failure's step has passed in none of the runs.
func IsSteady(failure Failure, runs []Outcome) bool {
	return !slices.ContainsFunc(runs, func(run Outcome) bool { return run.passed(failure) })
}

// NoTarget says why some runs of what is named have no [Target].
func NoTarget(name string, runs []Outcome) error {
	hasPassed := slices.ContainsFunc(runs, func(run Outcome) bool { return run.Status == events.Passed })

	switch {
	case hasPassed:
		return fmt.Errorf("%s has passed, so %w; for a failure that comes only at times, give --repeat N", name, ErrNoFailure)
	case runs[0].Status == events.Failed:
		return fmt.Errorf("%s has failed in no step, so %w: %s", name, ErrNoFailure, runs[0].Why)
	default:
		return fmt.Errorf("%w with %s: %s", ErrLab, name, runs[0].Why)
	}
}
