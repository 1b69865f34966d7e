// Package stepstest lets a test run an action, or a family's diagnostics, without the runner.
//
//	try := stepstest.New(labs.Local(t))
//	require.NoError(t, action.Run(t.Context(), try.Env))
//	assert.Contains(t, try.Record().Log, "hello")
package stepstest

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// Try is one try of an action.
type Try struct {
	// Env is whole but for Networks, Kubernetes and Downloads. A test may replace any part of it before the action runs.
	Env *steps.Env

	secrets mask.Set

	mu         sync.Mutex
	log        []byte
	record     Record
	remembered map[string]string
}

// Record is what an action has told its Env.
type Record struct {
	// Cases are those of the suite that the action ran.
	Cases []steps.TestCase
	// Log is masked. All else is as it was given.
	Log string
	// Waiting and Warnings are in order, without the repeats that the runner drops.
	Waiting, Warnings []string
	Secrets           []string
	Captured          map[string]string
	Tables            []steps.Table
	// Evidence is what was attached or saved.
	Evidence []steps.Evidence
	// Involved names the hosts that diagnostics have involved.
	Involved []string
	// Amended and Forgotten are the changes to the inventory. They do not change the Env's hosts.
	Amended   []scenarios.Host
	Forgotten []string
}

// New returns a try whose step has these hosts, which are also the whole lab. Commands really run on them.
func New(hosts ...*underlay.Host) *Try {
	t := &Try{remembered: map[string]string{}, record: Record{Captured: map[string]string{}}}

	t.Env = &steps.Env{
		Hosts:        hosts,
		Selected:     len(hosts),
		Lab:          hosts,
		Began:        time.Now(),
		Log:          logWriter{t},
		Stream:       func() io.Writer { return t.Env.Log },
		Select:       t.selectHosts,
		Run:          t.run,
		Query:        t.run,
		Remember:     t.remember,
		Checkpoint:   func(context.Context) error { return errors.New("a test's lab takes no checkpoint") },
		Amend:        t.amend,
		Value:        t.value,
		Capture:      t.capture,
		IsSecret:     mask.IsSecretName,
		Mask:         t.mask,
		Masked:       t.secrets.String,
		CopyMasked:   t.secrets.Copy,
		PreviousLogs: func() map[string]string { return nil },
		Waiting:      t.wait,
		Warn:         t.warn,
		Observe:      t.observe,
		Attach:       t.attach,
		Tested:       t.tested,
		Break: func(context.Context, *underlay.Host, underlay.Fault) error {
			return errors.New("a test's lab takes no fault")
		},
		Heal: func(context.Context, *underlay.Host) (int, error) { return 0, nil },
	}

	return t
}

// Diagnosis returns what a family's diagnostics get for a failure with this message.
func (t *Try) Diagnosis(message string) *steps.Diagnosis {
	return &steps.Diagnosis{Env: t.Env, Message: message, Save: t.save, Involve: t.involve}
}

// Record returns what has been told so far. The action may still be running.
func (t *Try) Record() Record {
	t.mu.Lock()
	defer t.mu.Unlock()

	record := t.record
	record.Log = t.secrets.String(string(t.log))
	record.Captured = maps.Clone(record.Captured)
	record.Tables = slices.Clone(record.Tables)

	return record
}

func (t *Try) note(change func(record *Record)) {
	t.mu.Lock()
	defer t.mu.Unlock()

	change(&t.record)
}

type logWriter struct{ try *Try }

func (w logWriter) Write(text []byte) (int, error) {
	w.try.mu.Lock()
	defer w.try.mu.Unlock()

	w.try.log = append(w.try.log, text...)

	return len(text), nil
}

func (t *Try) values() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()

	return maps.Clone(t.record.Captured)
}

func (t *Try) lookUp(name string) (string, bool) {
	value, set := t.values()[name]

	return value, set
}

func (t *Try) value(name string) (string, error) { return captured.Expand("${"+name+"}", t.lookUp) }

func (t *Try) selectHosts(selector scenarios.Selector) ([]*underlay.Host, error) {
	described := make([]scenarios.Host, len(t.Env.Lab))
	for i, host := range t.Env.Lab {
		described[i] = host.Host
	}

	indexes, err := selector.Match(described, t.lookUp)

	var hosts []*underlay.Host

	for _, index := range indexes {
		if host := t.Env.Lab[index]; !host.Off() {
			hosts = append(hosts, host)
		}
	}

	return hosts, err
}

func (t *Try) run(ctx context.Context, host *underlay.Host, command underlay.Command) (int, error) {
	variables := t.values()
	maps.Copy(variables, command.Env)
	command.Env = variables

	if command.Stdout == nil {
		command.Stdout = t.Env.Log
	}

	return host.Run(ctx, "", command)
}

func (t *Try) remember(key string, find func() (string, error)) (string, error) {
	t.mu.Lock()
	answer, known := t.remembered[key]
	t.mu.Unlock()

	if known {
		return answer, nil
	}

	answer, err := find()
	if err != nil {
		return "", err
	}

	t.mu.Lock()
	defer t.mu.Unlock()

	t.remembered[key] = answer

	return answer, nil
}

func (t *Try) amend(hosts []scenarios.Host, forget []string) error {
	t.note(func(r *Record) {
		r.Amended = append(r.Amended, hosts...)
		r.Forgotten = append(r.Forgotten, forget...)
	})

	return nil
}

func (t *Try) capture(name, value string) {
	if t.Env.IsSecret(name) {
		t.Env.Mask(value)
	}

	t.note(func(r *Record) { r.Captured[name] = value })
}

func (t *Try) mask(secret string) {
	t.secrets.Add(secret)
	t.note(func(r *Record) { r.Secrets = append(r.Secrets, secret) })
}

func (t *Try) wait(what string) {
	t.note(func(r *Record) {
		if len(r.Waiting) == 0 || r.Waiting[len(r.Waiting)-1] != what {
			r.Waiting = append(r.Waiting, what)
		}
	})
}

func (t *Try) tested(cases []steps.TestCase, _ bool) {
	t.note(func(r *Record) { r.Cases = cases })
}

func (t *Try) warn(message string) {
	t.note(func(r *Record) {
		if !slices.Contains(r.Warnings, message) {
			r.Warnings = append(r.Warnings, message)
		}
	})
}

func (t *Try) observe(table steps.Table) {
	t.note(func(r *Record) {
		r.Tables = slices.DeleteFunc(r.Tables, func(earlier steps.Table) bool { return earlier.Title == table.Title })
		r.Tables = append(r.Tables, table)
	})
}

func (t *Try) attach(subject, title string, content []byte) {
	t.save(steps.Evidence{Subject: subject, Title: title, Content: content})
}

func (t *Try) save(evidence steps.Evidence) {
	t.note(func(r *Record) { r.Evidence = append(r.Evidence, evidence) })
}

func (t *Try) involve(hosts ...*underlay.Host) {
	t.note(func(r *Record) {
		for _, host := range hosts {
			r.Involved = append(r.Involved, host.Name)
		}
	})
}
