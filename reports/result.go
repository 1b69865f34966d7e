// Package reports is a run's result, folded from its journal.
package reports

import (
	"maps"
	"path/filepath"
	"time"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/verdict"
)

// Status is how a run, a step or a host ended: passed, failed, error or
// interrupted, and for a step or a host also tolerated, skipped or not_run.
type Status = events.Status

// Case is a Gherkin Scenario, or a test of a Go program.
type Case = events.Case

// TestCase is a case of a suite that a step ran: its Classname, Name, Status, Duration, Message and Host.
type TestCase = events.TestCase

// Artifacts is the Files that a step kept from one Host, in a Folder of the run.
type Artifacts = events.Artifacts

// Result is the content of result.json.
type Result struct {
	Version  int    `json:"version"`
	Scenario string `json:"scenario"`
	Status   Status `json:"status"`
	// Message says why the run did not pass.
	Message  string            `json:"message"`
	Labels   map[string]string `json:"labels"`
	Started  time.Time         `json:"started"`
	Duration float64           `json:"duration_s"`
	Underlay string            `json:"underlay"`
	Drivers  []string          `json:"drivers"`
	// Caveats says why a pass proves less than it seems.
	Caveats  []string `json:"caveats"`
	Lab      string   `json:"lab,omitempty"`
	Resumes  int      `json:"resumes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// File is where the scenario is, from the top of its repository if it has one. FileDigest changes with its text.
	File       string `json:"file,omitempty"`
	FileDigest string `json:"file_digest,omitempty"`
	// Variant is the run's cell of its file's matrix, and Matrix all the cells, whichever were picked to run.
	Variant map[string]string   `json:"variant,omitempty"`
	Matrix  []map[string]string `json:"matrix,omitempty"`
	// Vars holds the values that the templates were given, with secrets masked. A nested one is named as in a.b.
	Vars map[string]string `json:"vars,omitempty"`
	// Machines names, by host, the rack's machine that each host with any_of was.
	Machines map[string]string `json:"machines,omitempty"`
	// Steps has one entry for each action, in the scenario's order.
	Steps []Step `json:"steps"`
}

// Step is an action's result.
type Step struct {
	ID          string   `json:"id"`
	Phase       string   `json:"phase"`
	Source      string   `json:"source"`
	Description string   `json:"description"`
	Kind        string   `json:"kind"`
	Tags        []string `json:"tags,omitempty"`
	Status      Status   `json:"status"`
	Message     string   `json:"message"`
	Duration    float64  `json:"duration_s"`
	Warnings    []string `json:"warnings,omitempty"`
	// Cause is set for a step that failed, met a lab error or was tolerated.
	Cause *Cause `json:"cause,omitempty"`
	// Case is the Scenario that the step belongs to, and Keyword starts its sentence.
	Case    *Case  `json:"case,omitempty"`
	Keyword string `json:"keyword,omitempty"`
	// Reused means that the step did not run, since the lab was reverted to a later checkpoint.
	Reused bool `json:"reused,omitempty"`
	// Attempts, Log and Output are set for an action that ran once for all its hosts, or on none.
	Attempts int    `json:"attempts,omitempty"`
	Log      string `json:"log,omitempty"`
	Output   string `json:"output,omitempty"`
	Hosts    []Host `json:"hosts"`
	// Monitors has the entries of during. A group that has some is listed too, with the kind "during".
	Monitors []Monitor `json:"monitors,omitempty"`
	// Digest is the same in every run in which the step does the same.
	Digest string `json:"digest,omitempty"`
	// Cases and Artifacts are those of each host's last try. OnlyCasesFailed means that failed cases are the step's only fault.
	Cases           []TestCase  `json:"cases,omitempty"`
	OnlyCasesFailed bool        `json:"only_cases_failed,omitempty"`
	Artifacts       []Artifacts `json:"artifacts,omitempty"`
	// Reruns counts the resumes that ran the step again although it had passed. Their tries are among the attempts.
	Reruns int `json:"reruns,omitempty"`
	// Excuse names why the step did not have to pass, where all its hosts have the same reason.
	Excuse string `json:"excuse,omitempty"`
}

// Host is an action's result on one host.
type Host struct {
	Name     string `json:"name"`
	Status   Status `json:"status"`
	Attempts int    `json:"attempts"`
	// ExitCode is nil where no command of the last try came to an end.
	ExitCode *int   `json:"exit_code,omitempty"`
	Message  string `json:"message,omitempty"`
	// Cause is set where the host failed for another cause than the step's.
	Cause *Cause `json:"cause,omitempty"`
	// Log is the last try's, relative to the run's folder. Output is its end, if it failed.
	Log    string `json:"log,omitempty"`
	Output string `json:"output,omitempty"`
	// Excuse names why the step did not have to pass on this host: when, skip_fail,
	// powered_off, forgotten, unreachable, flag, checkpoint or edited.
	Excuse string `json:"excuse,omitempty"`
}

// Read returns the result of the run in a folder. A run that has crashed, or
// still goes on, is interrupted.
func Read(dir string) (*Result, error) {
	state, err := events.Read(filepath.Join(dir, events.FileName))
	if err != nil {
		return nil, err
	}

	cause.AddClues(state, dir)

	return Fold(state), nil
}

// Fold returns the result of a run's state.
func Fold(state *events.State) *Result {
	judged := verdict.Of(state)
	run := state.Run

	result := &Result{
		Version: 1, Scenario: run.Scenario, File: run.File, FileDigest: run.FileDigest,
		Variant: run.Variant, Matrix: run.Matrix, Vars: run.Vars, Machines: run.Topology.Chosen(),
		Status: judged.Status, Message: judged.Message, Caveats: judged.Caveats,
		Started: state.Started.UTC().Truncate(time.Millisecond), Duration: seconds(state.Duration),
		Underlay: run.Underlay, Drivers: append([]string{}, run.Drivers...), Labels: map[string]string{},
		Resumes: state.Resumes, Warnings: state.Warnings, Steps: make([]Step, len(judged.Actions)),
	}
	maps.Copy(result.Labels, run.Labels)

	if state.Lab != nil {
		result.Lab = state.Lab.Name
	}

	for i, action := range judged.Actions {
		result.Steps[i] = stepOf(action)
	}

	result.addCauses(state, judged.Actions)

	return result
}

func stepOf(action verdict.Action) Step {
	planned := action.Step

	step := Step{
		ID: planned.ID, Phase: planned.Phase, Source: planned.Source, Description: planned.Description, Kind: planned.Kind,
		Tags: planned.Tags, Case: planned.Case, Keyword: planned.Keyword, Digest: planned.Digest,
		Duration: seconds(planned.Duration), Warnings: planned.Warnings, Reused: planned.Reused, Reruns: planned.Reruns,
		Cases: planned.Cases(), OnlyCasesFailed: planned.OnlyCasesFailed(), Artifacts: planned.Artifacts(),
		Status: action.Status, Message: action.Message, Excuse: string(action.Excuse),
		Attempts: action.Attempts, Log: action.Log, Output: action.Output, Hosts: make([]Host, len(action.Hosts)),
	}

	step.addMonitors(action)

	for i, host := range action.Hosts {
		step.Hosts[i] = Host{
			Name: host.Host, Status: host.Status, Excuse: string(host.Excuse), Attempts: host.Attempts,
			ExitCode: host.ExitCode, Message: host.Message, Log: host.Log, Output: host.Output,
		}
	}

	return step
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
