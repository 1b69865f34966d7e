package salt

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// session sends requests from one master.
type session struct {
	env  *steps.Env
	host *underlay.Host
}

// transport is Env.Run or Env.Query.
type transport func(ctx context.Context, host *underlay.Host, command underlay.Command) (int, error)

// perform runs a request exactly once, and returns why it failed. serial tells a try's requests apart.
func (s session) perform(ctx context.Context, q request, serial int) error {
	j := newJudge(q)
	if q.batch != "" {
		targeted, err := s.env.Remember(fmt.Sprint("targeted ", serial), func() (string, error) { return s.targeted(ctx, q) })
		if err != nil {
			return err
		}
		for minion := range strings.SplitSeq(targeted, "\n") {
			j.expect(minion)
		}
	}
	code, err := s.send(ctx, s.env.Run, j)
	if err != nil {
		return err
	}
	if j.untried > 0 {
		s.env.Warn(plain.Count(j.untried, "state") + " had the result null, as in test mode, and changed nothing")
	}
	for _, state := range j.allowed {
		s.env.Warn(state + " passed although a minion failed, as under allow_fail; see the log")
	}
	return s.conclude(ctx, j, code)
}

// reportUnknown fails the names that a compound target lists and Salt does not know.
// The target's other terms may have ruled a name out, so it is asked for alone.
func (s session) reportUnknown(ctx context.Context, j *judge) error {
	missing := j.unheardOf()
	if len(missing) == 0 || !isCompound(j.target) {
		return nil
	}

	ping := newJudge(request{master: j.master, target: "L@" + strings.Join(missing, ","), function: "test.ping"})
	if _, err := s.send(ctx, s.env.Query, ping); err != nil {
		return err
	}

	for _, minion := range missing {
		if _, known := ping.minions[minion]; !known {
			j.report(problem{minion: excerpt(minion), comment: "did not answer: the target lists it, and Salt knows no such minion"})
		}
	}

	return nil
}

// targeted returns the target's minions, a line each. Batch mode can leave the dead ones out, but a plain call names them.
func (s session) targeted(ctx context.Context, q request) (string, error) {
	j := newJudge(request{master: q.master, target: q.target, function: "test.ping"})
	code, err := s.send(ctx, s.env.Query, j)
	if err == nil && (len(j.minions) == 0 || j.garbled) {
		err = fmt.Errorf("cannot tell which minions are targeted: %w", j.verdict(code))
	}
	return strings.Join(slices.Sorted(maps.Keys(j.minions)), "\n"), err
}

// send runs the judge's request and has it read the output.
func (s session) send(ctx context.Context, run transport, j *judge) (int, error) {
	var readers sync.WaitGroup
	var pipes []io.Closer
	into := func(log io.Writer, read func(io.Reader)) io.Writer {
		from, to := io.Pipe()
		pipes = append(pipes, to)
		readers.Go(func() { read(from) })
		return io.MultiWriter(log, to)
	}
	for _, argument := range j.arguments {
		maskEcho(s.env, argument.text)
	}
	script := j.script(func(text string) bool { return holdsSecret(s.env, text) })
	// The two streams stay apart, or a warning could land in the middle of a document.
	complaints := newJudge(j.request)
	code, err := run(ctx, s.host, underlay.Command{
		Script: script, Sudo: j.Sudo, Stdout: into(s.env.Log, j.read), Stderr: into(s.env.Stream(), complaints.readText),
	})
	for _, pipe := range pipes {
		_ = pipe.Close() // it cannot fail
	}
	readers.Wait()
	j.adopt(complaints)
	return code, err
}

// conclude returns the verdict, and puts a table of the minions in the report of a failure.
func (s session) conclude(ctx context.Context, j *judge, code int) error {
	if err := s.reportUnknown(ctx, j); err != nil {
		return err
	}

	err := j.verdict(code)
	if err != nil && code == 127 && len(j.minions) == 0 {
		return fmt.Errorf("%s is not installed on %s, or not on the PATH (exit code 127); is that the Salt master?", j.program(), s.host.Name)
	}
	if err != nil && s.env.Observe != nil && len(j.problems) > 0 {
		table := steps.Table{Title: "Salt", Columns: []string{"Minion", "State", "Comment"}}
		for _, p := range j.problems {
			table.Rows = append(table.Rows, steps.Row{Cells: []string{p.minion, p.state, p.comment}, Bad: true})
		}
		s.env.Observe(table)
	}
	return err
}
