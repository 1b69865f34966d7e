package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/underlay"
)

var errClosed = errors.New("the lab has been closed")

// Session is a run that waits, after verify, for its caller's own steps. They
// go through the same journal and reports as any other, one at a time.
type Session struct {
	executor *execute.Executor
	// ctx bounds the steps.
	ctx context.Context
	// released lets the run go on to its end, and done says that it has come there.
	released, done chan struct{}
	ending         *Ending
	err            error

	mu     sync.Mutex
	closed bool
	test   *plan.Test
	// worst is of the whole session, and worstOfTest of its current test.
	worst, worstOfTest execute.Outcome
}

// Open runs a sound plan up to the end of verify. If that fails, it finishes the
// run and returns why. The session must be closed.
func (p *Plan) Open(ctx context.Context, options Options) (*Session, error) {
	s := &Session{worst: execute.Passed, released: make(chan struct{}), done: make(chan struct{})}
	deployed := make(chan struct{})

	r := newRun(p.planned.Catalog, options)
	r.ownSteps = func(ctx context.Context, executor *execute.Executor) execute.Outcome {
		s.ctx = ctx
		s.executor = executor

		close(deployed)
		<-s.released

		return s.worst
	}

	go func() {
		defer close(s.done)

		s.ending, s.err = p.run(ctx, r)
	}()

	select {
	case <-deployed:
		return s, nil
	case <-s.done:
	}

	if s.ending == nil {
		return nil, s.err
	}

	return nil, errors.Join(fmt.Errorf("%s: %s; see %s", s.ending.Status, s.ending.Message, options.Dir), s.err)
}

// Hosts returns the lab's hosts.
func (s *Session) Hosts() []*underlay.Host { return s.executor.Lab.Hosts }

// Begin starts a test, which is a suite in the reports. Where the lab can be
// snapshotted, it starts from the deployed state.
func (s *Session) Begin(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.closed {
		return errClosed
	}

	if begun := s.executor.BeginScenario(s.ctx); begun.Status.Bad() {
		s.worst = execute.Worse(s.worst, begun)

		return s.errorOf(begun)
	}

	s.startTest(name)

	return nil
}

func (s *Session) startTest(name string) {
	s.endTest()

	s.test = s.executor.Plan().NewTest(name)
	s.worstOfTest = execute.Passed
}

func (s *Session) endTest() {
	if s.test == nil || s.executor.Plan().Node(s.test.ID()) == nil {
		return
	}

	s.executor.Journal.Append(events.Event{Type: events.StepEnded, Step: s.test.Case.ID, Status: s.worstOfTest.Status, Message: s.worstOfTest.Message})
}

// Do runs one step, written in YAML. file and line say where it is written, and
// its relative paths start there. It returns the step's result, and an error unless that lets a run go on.
func (s *Session) Do(ctx context.Context, step, file string, line int) (reports.Step, error) {
	return s.do(ctx, plan.Written{At: diag.Position{File: file, Line: line}, YAML: step})
}

func (s *Session) do(ctx context.Context, written plan.Written) (reports.Step, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.closed {
		return reports.Step{}, errClosed
	}

	if s.test == nil {
		s.startTest("test")
	}

	next, node, err := s.executor.Plan().WithStep(s.test, written)
	if err != nil {
		return reports.Step{}, s.note(execute.Outcome{Status: events.Failed, Message: err.Error()})
	}

	s.executor.Adopt(next)

	limited, cancel := context.WithCancel(s.ctx)
	defer cancel()

	unwatch := context.AfterFunc(ctx, cancel)
	defer unwatch()

	result := s.executor.Run(limited, node.ID)

	return s.resultOf(node.ID), s.note(result)
}

// note counts an outcome towards the test's and the run's, and returns it as an error if it is bad.
func (s *Session) note(result execute.Outcome) error {
	s.worst = execute.Worse(s.worst, result)
	s.worstOfTest = execute.Worse(s.worstOfTest, result)

	if !result.Status.Bad() {
		return nil
	}

	return s.errorOf(result)
}

func (s *Session) errorOf(result execute.Outcome) error {
	return errors.New(s.executor.Plan().Secrets.String(result.Message))
}

// resultOf returns an action's entry in the result. A group has none.
func (s *Session) resultOf(id stepid.ID) reports.Step {
	all := journal.Ask(s.executor.Journal, reports.Fold).Steps

	at := slices.IndexFunc(all, func(step reports.Step) bool { return step.ID == string(id) })
	if at < 0 {
		return reports.Step{}
	}

	return all[at]
}

// Fail keeps the run from passing, for a failure of the caller's own. After Close it does nothing.
func (s *Session) Fail(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if !s.closed {
		s.worst = execute.Worse(s.worst, execute.Outcome{Status: events.Failed, Message: message})
	}
}

// Close runs the rest: on_failure if anything failed, finally, the teardown and the reports.
// A second call returns the same.
func (s *Session) Close() (*Ending, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if !s.closed {
		s.closed = true
		s.endTest()

		close(s.released)
	}

	<-s.done

	return s.ending, s.err
}
