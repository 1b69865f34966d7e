package history

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

// nights is what a comparison of two folders of runs has besides its pairs.
type nights struct {
	OnlyA      []trends.Run `json:"only_a"`
	OnlyB      []trends.Run `json:"only_b"`
	Unreadable []unreadable `json:"unreadable"`
}

// compareNights compares the latest run of each series in one folder with that in the other.
func compareNights(a, b *runs.Run) (*Comparison, error) {
	c := &Comparison{pairs: []*differences{}, nights: &nights{OnlyA: []trends.Run{}, OnlyB: []trends.Run{}, Unreadable: []unreadable{}}}

	earlier, err := c.nights.scan(a)
	if err != nil {
		return nil, err
	}

	later, err := c.nights.scan(b)
	if err != nil {
		return nil, err
	}

	isEarlier := func(run *runs.Run) bool { return slices.Contains(earlier, run) }

	for _, series := range runs.BySeries(slices.Concat(earlier, later)) {
		for _, group := range splitNamesakes(series, isEarlier) {
			c.add(split(group, isEarlier))
		}
	}

	slices.SortStableFunc(c.pairs, func(x, y *differences) int {
		return cmp.Or(min(1, len(y.NewlyFailing))-min(1, len(x.NewlyFailing)), min(1, len(y.StillFailing))-min(1, len(x.StillFailing)))
	})

	return c, nil
}

func (n *nights) scan(folder *runs.Run) ([]*runs.Run, error) {
	found, broken, err := runs.Scan(folder.Dir)
	if len(found) == 0 {
		reason := folder.Flaw
		if err != nil {
			reason = err.Error()
		}

		return nil, fmt.Errorf("expected the folder of a run, or a folder of runs, found %s: %s", folder.Dir, reason)
	}

	for _, run := range found {
		run.Name = run.Dir
	}

	for _, run := range broken {
		n.Unreadable = append(n.Unreadable, unreadable{Name: run.Dir, Flaw: run.Flaw})
	}

	return found, nil
}

// split takes runs of which the earlier night's come first.
func split(all []*runs.Run, isEarlier func(*runs.Run) bool) (earlier, later []*runs.Run) {
	count := slices.IndexFunc(all, func(run *runs.Run) bool { return !isEarlier(run) })
	if count < 0 {
		return all, nil
	}

	return all[:count], all[count:]
}

// splitNamesakes keeps files apart that ran under one name in one night.
func splitNamesakes(series []*runs.Run, isEarlier func(*runs.Run) bool) [][]*runs.Run {
	earlier, later := split(series, isEarlier)

	if len(runs.ByFile(earlier)) > 1 || len(runs.ByFile(later)) > 1 {
		return runs.ByFile(series)
	}

	return [][]*runs.Run{series}
}

func (c *Comparison) add(earlier, later []*runs.Run) {
	switch {
	case len(later) == 0:
		c.nights.OnlyA = append(c.nights.OnlyA, trends.Describe(earlier[len(earlier)-1]))
	case len(earlier) == 0:
		c.nights.OnlyB = append(c.nights.OnlyB, trends.Describe(later[len(later)-1]))
	default:
		c.pairs = append(c.pairs, compareRuns(earlier[len(earlier)-1], later[len(later)-1]))
	}
}
