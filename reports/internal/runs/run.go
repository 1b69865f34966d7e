// Package runs reads folders of runs, which are the only store of a history.
package runs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/smallfile"
	"github.com/seatrial/seatrial/reports"
)

const (
	resultFile    = "result.json"
	largestResult = 1 << 30
	// A journal's first event up to its steps, and its last event, fit in so many bytes as a rule.
	peekBytes = 8 << 10
)

// Run is a run's folder.
type Run struct {
	// Result is nil where nothing in the folder can be read. Until [Run.Audit] it lacks
	// its Steps, Matrix and Vars, of which years of runs would not fit in memory.
	*reports.Result
	Outcomes []Outcome
	// Name is the folder's path from where the search began.
	Dir, Name string
	// Flaw says why the result cannot be trusted, or why there is none.
	Flaw string
	// Linked is set where [Find] came to the folder through a link.
	Linked bool

	// id is the same in copies of a run, of which the one with the longest journal knows the most.
	id          string
	journalSize int64
}

// Read takes result.json where the journal's two ends bear it out, which is
// quick. Otherwise it takes what the journal says, and notes the flaw.
func Read(dir string) *Run {
	run := &Run{Dir: dir, Name: filepath.Base(dir)}

	stored, err := readResult(dir)
	first, last := run.peek()

	if err == nil && bearOut(first, last, stored) && !lacksCauses(stored) {
		run.Result = stored
	} else {
		run.fold(stored, err)
	}

	if run.Result != nil {
		run.Outcomes = OutcomesOf(run.Steps)
		run.Steps = nil
		run.Matrix = nil
		run.Vars = nil
	}

	return run
}

// lacksCauses holds for a result that the first release wrote of a failure.
func lacksCauses(result *reports.Result) bool {
	for i := range result.Steps {
		step := &result.Steps[i]
		hasFailed := step.Status == events.Failed || step.Status == events.Error || step.Status == events.Tolerated

		if hasFailed && step.Cause == nil && step.Message != "" {
			return true
		}
	}

	return false
}

// ID is the same in all copies of a run. It is empty where the journal does not tell it.
func (r *Run) ID() string { return r.id }

// Ended is the run's start plus the time spent running, so that a late resume cannot make old work fresh.
func (r *Run) Ended() time.Time {
	return r.Started.Add(time.Duration(r.Duration * float64(time.Second)))
}

// Audit folds the whole journal and holds result.json against it. The state is nil if the journal cannot be read.
func (r *Run) Audit() *events.State { return r.fold(readResult(r.Dir)) }

func (r *Run) fold(stored *reports.Result, storedErr error) *events.State {
	state, err := r.readJournal()
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it has no " + events.FileName)
	}
	if err != nil {
		if r.Result, r.Flaw = cmp.Or(stored, r.Result, r.outline()), err.Error(); storedErr != nil {
			r.Flaw += "; " + storedErr.Error()
		}
		return nil
	}

	cause.AddClues(state, r.Dir)

	r.Result = reports.Fold(state)
	r.id = state.Run.ID
	r.Flaw = ""

	switch {
	case storedErr != nil && state.Status != "":
		r.Flaw = storedErr.Error() + "; `seatrial report` rebuilds it from the journal"
	case storedErr == nil && disagreement(stored, r.Result) != "":
		r.Flaw = fmt.Sprintf("%s is stale or was edited: it differs from the journal in %s", resultFile, disagreement(stored, r.Result))
	}
	return state
}

func (r *Run) readJournal() (*events.State, error) {
	if err := r.checkJournal(); err != nil {
		return nil, err
	}

	return events.Read(filepath.Join(r.Dir, events.FileName))
}

// checkJournal refuses a pipe or a device, to open which could take for ever.
func (r *Run) checkJournal() error {
	info, err := os.Stat(filepath.Join(r.Dir, events.FileName))
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("its %s is not a plain file", events.FileName)
	}

	return err
}

// outline is what the start of a broken journal still tells, or nil.
func (r *Run) outline() *reports.Result {
	first, _ := r.peek()
	if first.Run == nil {
		return nil
	}
	return &reports.Result{
		File: first.Run.File, FileDigest: first.Run.FileDigest, Variant: first.Run.Variant, Matrix: first.Run.Matrix,
		Scenario: first.Run.Scenario, Underlay: first.Run.Underlay, Labels: first.Run.Labels, Started: first.Time, Status: events.Interrupted,
	}
}

func readResult(dir string) (*reports.Result, error) {
	path := filepath.Join(dir, resultFile)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("it has no " + resultFile)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > largestResult:
		return nil, fmt.Errorf("%s is not a plain file of at most 1 GiB", resultFile)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var result reports.Result
	if err = json.Unmarshal(text, &result); err != nil {
		// An editor may have saved it with a byte order mark.
		if decoded, textErr := smallfile.Text(path, largestResult); textErr == nil {
			err = json.Unmarshal([]byte(decoded), &result)
		}
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", resultFile, err)
	case result.Version != 1:
		return nil, fmt.Errorf("expected a %s of version 1, found %d", resultFile, result.Version)
	case result.Scenario == "" || result.Status == "" || result.Started.IsZero():
		return nil, fmt.Errorf("%s lacks its scenario, status or started", resultFile)
	}
	return &result, nil
}

// peek returns the journal's first event, without its steps, and its last. What cannot be had quickly is zero.
func (r *Run) peek() (first, last events.Event) {
	if r.checkJournal() != nil {
		return first, last
	}

	file, err := os.Open(filepath.Join(r.Dir, events.FileName))
	if err != nil {
		return first, last
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return first, last
	}
	r.journalSize = info.Size()
	piece := make([]byte, min(peekBytes, r.journalSize))
	_, _ = file.ReadAt(piece, 0) // a short read does not parse
	if head, _, found := bytes.Cut(piece, []byte(`,"steps":[`)); found && json.Unmarshal(append(head, "}}"...), &first) == nil && first.Run != nil {
		r.id = first.Run.ID
	}
	_, _ = file.ReadAt(piece, r.journalSize-int64(len(piece)))
	if lines, whole := bytes.CutSuffix(piece, []byte("\n")); !whole || json.Unmarshal(lines[bytes.LastIndexByte(lines, '\n')+1:], &last) != nil {
		last = events.Event{}
	}
	return first, last
}

func bearOut(first, last events.Event, stored *reports.Result) bool {
	return first.Run != nil && first.Run.Version == events.Version && first.Run.Scenario == stored.Scenario && first.Run.Underlay == stored.Underlay &&
		first.Run.File == stored.File && first.Run.FileDigest == stored.FileDigest && maps.Equal(first.Run.Variant, stored.Variant) &&
		maps.Equal(first.Run.Labels, stored.Labels) && first.Time.Truncate(time.Millisecond).Equal(stored.Started) &&
		last.Type == events.RunEnded && last.Status == stored.Status && last.Message == stored.Message
}

// disagreement names what differs, of all that a verdict rests on.
func disagreement(stored, folded *reports.Result) string {
	sameStep := func(a, b reports.Step) bool {
		return a.ID == b.ID && a.Description == b.Description && a.Status == b.Status
	}
	var differing []string
	for name, same := range map[string]bool{
		fmt.Sprintf("status (%s, where the journal has %s)", stored.Status, folded.Status): stored.Status == folded.Status,

		"scenario": stored.Scenario == folded.Scenario,
		"file":     stored.File == folded.File && stored.FileDigest == folded.FileDigest,
		"underlay": stored.Underlay == folded.Underlay,
		"labels":   maps.Equal(stored.Labels, folded.Labels),
		"variant":  maps.Equal(stored.Variant, folded.Variant),
		"started":  stored.Started.Equal(folded.Started),
		"duration": stored.Duration == folded.Duration,
		"resumes":  stored.Resumes == folded.Resumes,
		"caveats":  slices.Equal(stored.Caveats, folded.Caveats),
		"steps":    slices.EqualFunc(stored.Steps, folded.Steps, sameStep),
	} {
		if !same {
			differing = append(differing, name)
		}
	}
	slices.Sort(differing)
	return strings.Join(differing, ", ")
}

// Has reports whether the run carries all of these labels.
func (r *Run) Has(labels map[string]string) bool {
	for key, want := range labels {
		if value, set := r.Labels[key]; !set || value != want {
			return false
		}
	}
	return true
}

// Median returns the middle of some values, or 0 of none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
