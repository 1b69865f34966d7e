package diagnostics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

var errOutOfTime = errors.New("the time for diagnostics ran out")

// hook is one of the functions of [steps.Diagnostics].
type hook = func(context.Context, *steps.Diagnosis)

// ask calls one hook of all families at once. It returns what they found, and the hosts that they involve.
func (c Collector) ask(ctx context.Context, limit time.Duration, families []family, failure Failure, pick func(*steps.Diagnostics) hook) (Result, []*underlay.Host) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errOutOfTime)
	defer cancel()

	var answers []*answer
	var asking sync.WaitGroup

	for _, family := range families {
		call := pick(family.Diagnostics)
		if call == nil {
			continue
		}

		answer := &answer{folder: c.Folder}
		answers = append(answers, answer)

		asking.Go(func() {
			_, err := contain(ctx, func() any {
				call(ctx, c.diagnosis(failure, answer))
				return nil
			})
			answer.close(family.name, err)
		})
	}

	asking.Wait()

	var found Result
	var involved []*underlay.Host

	for _, answer := range answers {
		for _, table := range answer.tables {
			found.Tables = append(found.Tables, c.Folder.hideTable(table))
		}

		found.Evidence = append(found.Evidence, answer.evidence...)
		involved = append(involved, answer.involved...)
	}

	return found, involved
}

// contain runs a family's code, which must neither hold up the run nor keep it from its teardown.
func contain[T any](ctx context.Context, work func() T) (T, error) {
	return wait.For(ctx, func() (result T, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("its diagnostics panicked: %v", cause)
			}
		}()

		return work(), nil
	}, nil)
}

func (c Collector) diagnosis(failure Failure, answer *answer) *steps.Diagnosis {
	env := &steps.Env{
		Hosts:      slices.Clone(failure.Hosts),
		Lab:        slices.Clone(c.Lab),
		Kubernetes: c.Scenario.Kubernetes,
		Log:        io.Discard,
		Select:     c.selectPowered,
		Query:      query,
		Mask:       c.Folder.learned.Add,
		Masked:     c.Folder.hide,
		Waiting:    func(string) {},
		Warn:       func(string) {},
		Observe:    answer.observe,
		Attach: func(subject, title string, content []byte) {
			answer.save(steps.Evidence{Subject: subject, Title: title, Content: content})
		},
	}

	return &steps.Diagnosis{
		Env:     env,
		Kind:    failure.Kind,
		Action:  failure.Action,
		Message: failure.Message,
		Save:    answer.save,
		Involve: answer.involve,
	}
}

func (c Collector) selectPowered(selector scenarios.Selector) ([]*underlay.Host, error) {
	return slices.DeleteFunc(slices.Clone(c.Match(selector)), (*underlay.Host).Off), nil
}

func query(ctx context.Context, host *underlay.Host, command underlay.Command) (int, error) {
	if command.Stdout == nil {
		command.Stdout = io.Discard
	}

	return host.Run(ctx, "", command)
}

// answer is what one family has said. Once it is closed, it takes no more.
type answer struct {
	folder *Folder

	mu       sync.Mutex
	closed   bool
	tables   []events.Table
	evidence []events.Evidence
	involved []*underlay.Host
}

func (a *answer) whileOpen(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()

	if !a.closed {
		change()
	}
}

func (a *answer) observe(table steps.Table) {
	a.whileOpen(func() { a.tables = append(a.tables, table) })
}

func (a *answer) involve(hosts ...*underlay.Host) {
	a.whileOpen(func() { a.involved = append(a.involved, hosts...) })
}

func (a *answer) save(evidence steps.Evidence) {
	a.whileOpen(func() {
		if evidence.Err != nil {
			a.evidence = append(a.evidence, a.folder.missing(evidence.Subject, evidence.Title, evidence.Err))
			return
		}

		name := cmp.Or(evidence.Name, a.folder.nameFor(evidence.Title))
		saved := a.folder.Save(evidence.Subject, evidence.Title, name, evidence.Content)
		saved.Lead = evidence.Lead && saved.File != ""
		a.evidence = append(a.evidence, saved)
	})
}

func (a *answer) close(family string, cutShort error) {
	a.whileOpen(func() {
		a.closed = true

		if cutShort != nil {
			a.evidence = append(a.evidence, a.folder.missing(family, "the rest was not collected", cutShort))
		}
	})
}

// nameFor masks first, since a secret with a space would not be known afterwards.
func (f *Folder) nameFor(title string) string {
	return strings.ReplaceAll(f.hide(title), " ", "-") + ".txt"
}

func (f *Folder) hideTable(table events.Table) events.Table {
	hideAll := func(texts []string) []string {
		hidden := make([]string, len(texts))
		for i, text := range texts {
			hidden[i] = f.hide(text)
		}

		return hidden
	}

	table.Title = f.hide(table.Title)
	table.Columns = hideAll(table.Columns)
	table.Rows = slices.Clone(table.Rows)

	for i, row := range table.Rows {
		table.Rows[i].Cells = hideAll(row.Cells)
	}

	return table
}
