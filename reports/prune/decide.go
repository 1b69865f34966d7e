package prune

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

// deepestLook is how many of the latest runs a gate is taken to judge, where --keep is less.
const deepestLook = 10

const stillRunning = "it is running"

// fate is what becomes of a run.
type fate struct {
	run *runs.Run
	// file is the same for the runs of one scenario's file.
	file               int
	remove, removeLogs bool
	// spared says why less is removed than the options ask.
	spared string
}

// decide returns a fate for each run. Both come oldest first. obstacle says why a run must not be touched.
func decide(all []*runs.Run, options Options, now time.Time, obstacle func(*runs.Run) string) []fate {
	later := laterInSeries(all, obstacle)
	files := numberFiles(all)
	fates := make([]fate, len(all))

	for i, run := range all {
		age := now.Sub(run.Ended())
		isSurplus := options.Keep > 0 && later[run] >= options.Keep
		isYoungFailure := run.Status != events.Passed && options.KeepFailed > 0 && age <= options.KeepFailed

		own := fate{
			run: run, remove: isSurplus && !isYoungFailure,
			removeLogs: options.LogsAfter > 0 && age > options.LogsAfter && later[run] > 0,
		}

		if own.remove || own.removeLogs {
			if reason := obstacle(run); reason != "" {
				own = fate{run: run, spared: reason}
			}
		}

		own.file = files[run]
		fates[i] = own
	}

	// A run that is spared may in turn be an older one that would come to light.
	for again := true; again; {
		again = spareCovers(fates, options.Keep)
	}

	return fates
}

// laterInSeries counts for each run the later ones of its series and its file. One that is still going has no verdict, and does not count.
func laterInSeries(all []*runs.Run, obstacle func(*runs.Run) string) map[*runs.Run]int {
	later := map[*runs.Run]int{}

	for _, series := range runs.BySeries(all) {
		for _, ofFile := range runs.ByFile(series) {
			count := 0

			for _, run := range slices.Backward(ofFile) {
				later[run] = count

				if run.Status != events.Interrupted || obstacle(run) != stillRunning {
					count++
				}
			}
		}
	}

	return later
}

// numberFiles tells apart the files that share a scenario's name, as a gate does.
func numberFiles(all []*runs.Run) map[*runs.Run]int {
	byScenario := map[string][]*runs.Run{}
	for _, run := range all {
		byScenario[run.Scenario] = append(byScenario[run.Scenario], run)
	}

	numbers := map[*runs.Run]int{}

	for _, ofScenario := range byScenario {
		for number, ofFile := range runs.ByFile(ofScenario) {
			for _, run := range ofFile {
				numbers[run] = number
			}
		}
	}

	return numbers
}

// spareCovers keeps each run without which a gate would judge an older one that stays. It reports whether it found any.
func spareCovers(fates []fate, keep int) bool {
	found := false

	// staying has the indexes of each scenario's runs that stay.
	staying := map[string][]int{}

	for i, one := range fates {
		if !one.remove {
			staying[one.run.Scenario] = append(staying[one.run.Scenario], i)
		}
	}

	for i, one := range slices.Backward(fates) {
		if !one.remove {
			continue
		}

		others := staying[one.run.Scenario]
		place, _ := slices.BinarySearch(others, i)

		if reason := whyNeeded(fates, i, others[:place], others[place:], keep); reason != "" {
			fates[i].remove = false
			fates[i].spared = reason
			staying[one.run.Scenario] = slices.Insert(others, place, i)
			found = true
		}
	}

	return found
}

// whyNeeded names a run that a gate could judge in place of the one at that index, or returns "". earlier and later are those that stay.
func whyNeeded(fates []fate, at int, earlier, later []int, keep int) string {
	one := fates[at]

	for _, i := range slices.Backward(earlier) {
		if !isCovered(fates, one, fates[i].run, later, keep) {
			return fmt.Sprintf("without it, a gate could judge the older %s in its place", fates[i].run.Name)
		}
	}

	if one.run.Status == events.Passed {
		return ""
	}

	// No run of another file makes up for a failure. One that is to go counts too, since prune may be stopped before it.
	for _, other := range fates[at+1:] {
		isOtherFile := other.run.Scenario == one.run.Scenario && other.file != one.file

		if isOtherFile && !isCovered(fates, one, other.run, later, keep) {
			return fmt.Sprintf("without it, a gate could judge only %s, which is of another file of the same name", other.run.Name)
		}
	}

	return ""
}

// isCovered reports whether each requirement that picks both runs also picks enough later runs of the first one's file.
// The narrowest such requirement asks for all that the two have in common, and any wider one picks more later runs.
func isCovered(fates []fate, one fate, other *runs.Run, later []int, keep int) bool {
	// One cell cannot stand in for another of its own matrix. That of an edited file may lack the other.
	if !maps.Equal(other.Variant, one.run.Variant) && other.FileDigest == one.run.FileDigest {
		return true
	}

	lacking := keep
	if one.run.Status != events.Passed && other.Status == events.Passed {
		lacking = max(keep, deepestLook)
	}

	for at := len(later) - 1; at >= 0 && lacking > 0; at-- {
		if cover := fates[later[at]]; cover.file == one.file && sharesAll(cover.run, one.run, other) {
			lacking--
		}
	}

	return lacking == 0
}

// sharesAll reports whether a run has all that two others have in common.
func sharesAll(run, a, b *runs.Run) bool {
	if !maps.Equal(run.Variant, a.Variant) || a.Underlay == b.Underlay && run.Underlay != a.Underlay {
		return false
	}

	for key, value := range a.Labels {
		if b.Labels[key] == value && run.Labels[key] != value {
			return false
		}
	}

	return true
}
