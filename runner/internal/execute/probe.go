package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/runner/internal/monitor"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	loginLimit   = 10 * time.Second
	prepareLimit = 5 * time.Minute
)

// preparer is a check whose tries can share something slow, such as probe pods.
type preparer interface {
	Prepare(ctx context.Context, env *steps.Env) (ready steps.Action, release func(), err error)
}

// probe makes the tries of a monitor on one host, or on all its hosts together.
type probe struct {
	executor *Executor
	node     *plan.Node
	hosts    []*underlay.Host
	// warn takes the warnings of all tries, and tells each once.
	warn func(string)
	// picked counts the tries that have failed, so that with pick: first the next host has its turn.
	picked atomic.Int64

	// These are what a preparer has returned.
	ready      steps.Action
	release    func()
	prepareErr error
}

// waitingError is why a try was cut short: its check had begun to wait.
type waitingError string

func (e waitingError) Error() string { return string(e) }

// prepare comes before the first try.
func (p *probe) prepare(ctx context.Context) {
	p.logIn(ctx)

	a, err := p.newAttempt(p.hosts, p.executor.unfiledLog())

	action, prepares := a.action.(preparer)
	if err != nil || !prepares {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, prepareLimit)
	defer cancel()

	env := a.envOfProbe(p.hosts)
	env.Warn = p.warn
	env.Once = false

	p.ready, p.release, p.prepareErr = action.Prepare(ctx, env)
}

func (p *probe) close() {
	if p.release != nil {
		p.release()
	}
}

// unfiledLog returns a log that keeps only its end.
func (e *Executor) unfiledLog() *tryLog {
	return &tryLog{secrets: e.Plan().Secrets, file: logFile{err: os.ErrClosed, last: tail.New(outputBytes)}}
}

// unrecordedAttempt returns an attempt that is no try of the journal's.
func (e *Executor) unrecordedAttempt(node *plan.Node, hosts []*underlay.Host, log *tryLog) *attempt {
	a := &attempt{try: try{node: node}, executor: e, action: node.Action, remarks: &remarks{silent: true}, log: log}
	if node.Action.Scope() == steps.EachHost {
		a.host = hosts[0].Name
	}

	return a
}

func (p *probe) newAttempt(hosts []*underlay.Host, log *tryLog) (*attempt, error) {
	a := p.executor.unrecordedAttempt(p.node, hosts, log)

	if p.ready != nil {
		a.action = p.ready

		return a, nil
	}

	return a, errors.Join(p.prepareErr, a.expand(hosts))
}

// logIn keeps a slow login from counting as a slow answer.
func (p *probe) logIn(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, loginLimit)
	defer cancel()

	var logins sync.WaitGroup
	for _, host := range p.hosts {
		logins.Go(func() { _, _ = host.Run(ctx, "", underlay.Command{Script: ":"}) }) // the first try says what is wrong
	}

	logins.Wait()
}

func (p *probe) try(ctx context.Context) (output string, err error) {
	turn := p.picked.Load()
	hosts := slices.DeleteFunc(slices.Clone(p.hosts), (*underlay.Host).Off)

	if len(hosts) == 0 && len(p.hosts) > 0 {
		return "", monitor.UnseenError("it was powered off")
	}

	if p.node.Pick != "" && len(hosts) > 0 {
		hosts = []*underlay.Host{hosts[turn%int64(len(hosts))]}
	}

	log := p.executor.unfiledLog()

	err = p.look(ctx, hosts, log)
	_ = log.close() // it has no file

	switch {
	case err == nil:
		return "", nil
	case slices.ContainsFunc(hosts, (*underlay.Host).Off):
		return "", monitor.UnseenError("it was powered off")
	case p.node.Unreachable == "skip" && wasAway(err):
		err = monitor.UnseenError(err.Error())
	}

	p.picked.CompareAndSwap(turn, turn+1)

	output = log.lastOutput()

	if said := strings.TrimSpace(plain.LastLines(output, 1)); said != "" && p.node.Script() != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}

	return output, err
}

// wasAway also holds for a host that went while the try was under way.
func wasAway(err error) bool {
	return underlay.IsUnreachable(err) || errors.Is(err, underlay.ErrRebooted) || errors.Is(err, underlay.ErrKilled)
}

// look runs the action once. A check that would wait has not found what it looks for, so its first word of that ends the try.
func (p *probe) look(ctx context.Context, hosts []*underlay.Host, log *tryLog) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the %s step broke, which is a bug in it: %v", p.node.Kind.Key, fault)
		}
	}()

	a, err := p.newAttempt(hosts, log)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	env := a.envOfProbe(hosts)
	env.Warn = p.warn
	env.Waiting = func(what string) { cancel(waitingError(what)) }

	err = a.action.Run(ctx, env)

	if waiting, waited := errors.AsType[waitingError](context.Cause(ctx)); waited {
		return waiting
	}

	return err
}

// envOfProbe leaves nothing on record, since there may be thousands of tries.
func (a *attempt) envOfProbe(hosts []*underlay.Host) *steps.Env {
	env := a.env(hosts)

	env.Once = true
	env.Selected = len(hosts)
	env.Observe = func(steps.Table) {}
	env.Attach = func(string, string, []byte) {}
	env.Run = a.quietQuery
	env.Query = a.quietQuery
	env.Remember = func(_ string, find func() (string, error)) (string, error) { return find() }
	env.Mask = func(secret string) {
		if env.Masked(secret) != mask.Hidden {
			a.mask(secret)
		}
	}

	return env
}

func (a *attempt) quietQuery(ctx context.Context, host *underlay.Host, command underlay.Command) (int, error) {
	env := a.values(host)
	maps.Copy(env, command.Env)
	command.Env = env

	if command.Stdout == nil {
		command.Stdout = a.log.stream()
	}

	return host.Run(ctx, "", command)
}
