// Package events is the journal of a run, and the state that it folds into.
// The console, the reports and resume all read that state.
package events

import (
	"cmp"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/internal/jsonl"
	"github.com/seatrial/seatrial/internal/stepid"
)

const (
	// Version is the journal's format.
	Version = 1
	// FileName is the journal's name in a run's folder.
	FileName = "events.jsonl"
	// Rules is the edition of the verdict's rules that a run started today is judged by.
	// A run that names none keeps the verdict that was recorded for it.
	Rules = 2
)

// Type says what happened.
type Type string

// A run starts again with each resume. A try with no host is of a group, or of all a step's hosts together.
const (
	RunStarted Type = "run_started"
	LabUp      Type = "lab_up"
	Progress   Type = "progress"
	// LabReverted gives the lab's new id, between two Scenarios.
	LabReverted Type = "lab_reverted"
	StepStarted Type = "step_started"
	// BatchStarted has Batches the first time. Replanned has a Change.
	BatchStarted Type = "batch_started"
	Replanned    Type = "replanned"
	TryStarted   Type = "try_started"
	Waiting      Type = "waiting"
	TryEnded     Type = "try_ended"
	HostSkipped  Type = "host_skipped"
	StepEnded    Type = "step_ended"
	// StepsReset has steps run again from their start, and StepsReopened on the hosts that did not pass.
	StepsReset    Type = "steps_reset"
	StepsReopened Type = "steps_reopened"
	Notice        Type = "notice"
	Warning       Type = "warning"
	RunEnded      Type = "run_ended"
)

// Status is how a run, a step or a host ended. The zero value is "not yet".
type Status string

// Only a step or a host can be Tolerated, Skipped or NotRun.
const (
	Passed      Status = "passed"
	Failed      Status = "failed"
	Error       Status = "error"
	Interrupted Status = "interrupted"
	Tolerated   Status = "tolerated"
	Skipped     Status = "skipped"
	NotRun      Status = "not_run"
)

// Bad reports whether the status keeps a run from passing.
func (s Status) Bad() bool { return s == Failed || s == Error || s == Interrupted }

// Excuse names why an action did not have to pass on a host.
type Excuse string

// The excuses. There are no others.
const (
	ByWhen      Excuse = "when"
	BySkipFail  Excuse = "skip_fail"
	PoweredOff  Excuse = "powered_off"
	Forgotten   Excuse = "forgotten"
	Unreachable Excuse = "unreachable"
	// ByFlag is --from, --until, --tags, resume --force, or a skip at --pause-on-failure.
	ByFlag       Excuse = "flag"
	ByCheckpoint Excuse = "checkpoint"
	// ByEdit is for the batches of a rolling group that were done before the step was added to it.
	ByEdit Excuse = "edited"
)

// The caveats, which say why a pass proves less than it seems.
const (
	Partial    = "partial"
	Reused     = "reused"
	Edited     = "edited"
	Rehearsal  = "rehearsal"
	Unverified = "unverified"
	Resumed    = "resumed"
	Unchecked  = "unchecked"
)

// Event is one line of the journal.
type Event struct {
	Time time.Time `json:"time"`
	Type Type      `json:"type"`
	Step string    `json:"step,omitempty"`
	Host string    `json:"host,omitempty"`
	// Try counts every try of this step id and host, and so is never used twice.
	Try      int      `json:"try,omitempty"`
	Status   Status   `json:"status,omitempty"`
	Message  string   `json:"message,omitempty"`
	ExitCode *int     `json:"exit_code,omitempty"`
	Hosts    []string `json:"hosts,omitempty"`
	Steps    []string `json:"steps,omitempty"`
	// Log is relative to the run's folder. Output is the end of a failed try's log.
	Log    string `json:"log,omitempty"`
	Output string `json:"output,omitempty"`
	// Clue is picked from the whole log of a failed try.
	Clue Clue `json:"clue,omitzero"`
	// Batch is an index into Batches, the hosts of a rolling group.
	Batch   int        `json:"batch,omitempty"`
	Batches [][]string `json:"batches,omitempty"`
	// Done and Total measure slow work on the lab. Total is 0 where it is unknown.
	Done  int64 `json:"done,omitempty"`
	Total int64 `json:"total,omitempty"`
	// Reused marks a step that a checkpoint stands in for.
	Reused bool `json:"reused,omitempty"`
	// RetryIn is set when another try follows, after so many seconds.
	RetryIn *float64 `json:"retry_in_s,omitempty"`
	// StillRunning means that the try's command could not be shown to have ended.
	StillRunning bool     `json:"still_running,omitempty"`
	Caveats      []string `json:"caveats,omitempty"`
	Run          *Run     `json:"run,omitempty"`
	Lab          *Lab     `json:"lab,omitempty"`

	// Excuse is set where a host or a step is skipped or tolerated.
	Excuse Excuse `json:"excuse,omitempty"`
	// Excused has the hosts that a selector matched, and that are not among Hosts or Batches.
	Excused map[string]Excuse `json:"excused,omitempty"`
	// When is set with the excuse of that name.
	When Answer `json:"when,omitzero"`
	// BeforeAction means that the try ended before its action began.
	BeforeAction bool `json:"before_action,omitempty"`
	// LogCut means that the try's log could not be written whole.
	LogCut  bool     `json:"log_cut,omitempty"`
	Change  *Change  `json:"change,omitempty"`
	Private *Private `json:"private,omitempty"`

	Table    *Table     `json:"table,omitempty"`
	Evidence []Evidence `json:"evidence,omitempty"`

	// These three are as in [Yield].
	Cases           []TestCase `json:"cases,omitempty"`
	OnlyCasesFailed bool       `json:"only_cases_failed,omitempty"`
	Artifacts       *Artifacts `json:"artifacts,omitempty"`
	Sight           *Sight     `json:"sight,omitempty"`
}

// Answer is how a when left a host out.
type Answer struct {
	// Depth counts the conditions of the groups around it, which held.
	Depth int `json:"depth,omitempty"`
	// NotFound means that it exited with 126 or 127.
	NotFound bool `json:"not_found,omitempty"`
}

// Change is how a new plan differs from the last: Steps stand in place of so many from an index on.
type Change struct {
	At      int       `json:"at"`
	Removed int       `json:"removed,omitempty"`
	Steps   []Planned `json:"steps,omitempty"`
	// Topology is nil where the hosts are as they were.
	Topology *Topology `json:"topology,omitempty"`
	// Amendments is as in [Run].
	Amendments []int `json:"amendments,omitempty"`
}

func (c *Change) fits(steps int) bool { return c.At >= 0 && c.Removed >= 0 && c.Removed <= steps-c.At }

// Private is how many bytes the files of the run's private state held at least. A resume that finds fewer has lost some.
type Private struct {
	Values int64 `json:"values"`
	Jobs   int64 `json:"jobs"`
}

// Run is what a run sets out to do.
type Run struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Program is the version of seatrial.
	Program  string            `json:"program"`
	Scenario string            `json:"scenario"`
	Underlay string            `json:"underlay"`
	Drivers  []string          `json:"drivers"`
	Labels   map[string]string `json:"labels"`
	Rules    int               `json:"rules,omitempty"`
	// File and FileDigest tell two scenarios of one name apart: by where each is, and by its text.
	File       string `json:"file,omitempty"`
	FileDigest string `json:"file_digest,omitempty"`
	// Variant is the run's cell of its file's matrix, and Matrix all the cells, whichever were picked to run.
	Variant map[string]string   `json:"variant,omitempty"`
	Matrix  []map[string]string `json:"matrix,omitempty"`
	// Vars holds the values that the templates were given. A nested one is named as in a.b.
	Vars map[string]string `json:"vars,omitempty"`
	// Steps lists each group ahead of what it holds.
	Steps []Planned `json:"steps"`
	// Reset and Reopen are what a resume does to earlier results, by the steps' keys.
	// They are part of this one event so that a crash cannot come between them.
	Reset  []string `json:"reset,omitempty"`
	Reopen []string `json:"reopen,omitempty"`
	// Carried gives a status to the steps that a forced resume passes over.
	Carried map[string]Status `json:"carried,omitempty"`
	// Amendments numbers the changes of the inventory that the plan holds. The private state has what they are.
	Amendments []int `json:"amendments,omitempty"`

	Topology *Topology `json:"topology,omitempty"`
}

// Planned is a step before it runs.
type Planned struct {
	ID          string `json:"id"`
	Phase       string `json:"phase"`
	Source      string `json:"source"`
	Description string `json:"description"`
	// Kind is empty for a group.
	Kind  string   `json:"kind,omitempty"`
	Tags  []string `json:"tags,omitempty"`
	Tries int      `json:"tries"`
	// Case is the Scenario that the step belongs to, and Keyword starts its sentence.
	Case    *Case  `json:"case,omitempty"`
	Keyword string `json:"keyword,omitempty"`
	// OnBatch marks an action that works on the hosts of a rolling group's batch.
	OnBatch bool `json:"on_batch,omitempty"`
	// Fingerprint changes with what the step does. It is keyed, so it gives no secret away.
	Fingerprint string `json:"fingerprint"`
	// Digest is the same in every run in which the step does the same.
	Digest string `json:"digest,omitempty"`
	// Text is what an action does, as far as that may be shown.
	Text string `json:"text,omitempty"`
	// Key names the step for the whole run, while an edit may change its id. It is empty where it is the id.
	Key string `json:"key,omitempty"`
	// Selection changes with the hosts that the step's selectors match, and Conditions with each when over it.
	Selection  string `json:"selection,omitempty"`
	Conditions string `json:"conditions,omitempty"`
	Rolling    bool   `json:"rolling,omitempty"`
	// Verifies marks a check: an action in verify, or a Then of a Scenario.
	Verifies bool `json:"verifies,omitempty"`
	// Monitors are the entries of the step's during.
	Monitors []Monitor `json:"monitors,omitempty"`
}

// StableKey returns the name under which the step's results, commands and values are kept.
func (p Planned) StableKey() string { return cmp.Or(p.Key, p.ID) }

// Place returns the step's id.
func (p Planned) Place() stepid.ID { return stepid.ID(p.ID) }

// IsGroup reports whether the step holds others, and so is no action.
func (p Planned) IsGroup() bool { return p.Kind == "" }

// Case is a Gherkin Scenario, or a test of a Go program.
type Case struct {
	ID      string   `json:"id"`
	Feature string   `json:"feature,omitempty"`
	Name    string   `json:"name"`
	Source  string   `json:"source,omitempty"`
	Tags    []string `json:"tags,omitempty"`
}

// Lab names the lab that a run is on.
type Lab struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// Read folds a journal.
func Read(path string) (*State, error) {
	state := &State{}
	if _, err := jsonl.Read(path, state.Replay); err != nil {
		return nil, err
	}
	if state.Run == nil {
		return nil, fmt.Errorf("%s holds no run", path)
	}
	return state, nil
}

// Replay is [State.Apply] for an event from a file, which may be of another version.
func (s *State) Replay(event Event) error {
	switch {
	case event.Type == RunStarted && event.Run != nil && event.Run.Version != Version:
		return fmt.Errorf("expected a journal of version %d, found %d; a newer seatrial wrote it", Version, event.Run.Version)
	case event.Type == RunStarted && event.Run == nil, event.Type != RunStarted && s.Run == nil:
		return fmt.Errorf("expected the start of a run, found %q", event.Type)
	case event.Type == RunStarted && event.Run.Rules > Rules:
		return fmt.Errorf("expected a run under rules %d or earlier, found %d; a newer seatrial wrote it", Rules, event.Run.Rules)
	case event.Change != nil && !event.Change.fits(len(s.Steps)):
		return fmt.Errorf("expected a change within the plan's %d steps, found one of %d at %d", len(s.Steps), event.Change.Removed, event.Change.At)
	}

	s.Apply(event)
	return nil
}
