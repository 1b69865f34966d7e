package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// attempt is one try of an action while it runs.
type attempt struct {
	try
	*remarks
	executor *Executor
	// prefix starts the id of each of the try's commands.
	prefix string
	action steps.Action
	log    *tryLog
	// began is set once the action itself has been called.
	began bool
	// local is set for an action on the runner's machine.
	local *localTry

	mu sync.Mutex
	// calls counts the commands that were sent to each host.
	calls    map[string]int
	exitCode *int
	// storeErr is an error of the private state, which fails the try whatever the action says.
	storeErr error
}

// attempt makes one try of an action, within its timeout.
func (e *Executor) attempt(ctx context.Context, next try, hosts []*underlay.Host) report {
	node := next.node
	a := &attempt{
		try: next, executor: e, prefix: JobPrefix(next.key, next.serial), action: node.Action,
		remarks: &remarks{journal: e.Journal, step: node.ID, onHost: next.host},
		log:     e.openLog(next), calls: map[string]int{},
	}

	limited, cancel := context.WithTimeoutCause(ctx, node.Limit(), LimitError("timed out after "+plain.Duration(node.Limit())))
	defer cancel()

	outcome, err := a.perform(limited, hosts)

	// The exit code is the evidence, so a disk that is full for a moment costs a log and no command.
	logErr := a.log.close()
	if logErr != nil {
		a.warn("the log is incomplete: " + logErr.Error())
	}

	a.recordArtifacts()
	a.fallSilent()

	a.mu.Lock()
	defer a.mu.Unlock()

	result := report{Outcome: outcome, exitCode: a.exitCode, logCut: logErr != nil}

	if err = errors.Join(err, a.storeErr); err != nil {
		result.Outcome = outcomeOfError(ctx, limited, err)
		result.output = a.log.lastOutput()
		result.clue = cause.InLog(e.Dir, next.logName())
	}

	result.beforeAction = !a.began && result.Status.Bad()

	return result
}

// outcomeOfError tells a failure from a lab error, and from the end of the try's time or of the run's.
func outcomeOfError(ctx, limited context.Context, err error) Outcome {
	result := failed("%v", err)
	result.stillRunning = errors.Is(err, underlay.ErrStillRunning)

	if underlay.IsUnreachable(err) {
		result.Status = events.Error
	}

	if !wait.Ended(limited) {
		return result
	}

	ended := Stopped(limited)
	if ctx.Err() != nil {
		result.Status = ended.Status
	}

	result.Message = strings.Replace(result.Message, context.Canceled.Error(), ended.Message, 1)
	if !strings.Contains(result.Message, ended.Message) {
		result.Message = ended.Message + ": " + result.Message
	}

	return result
}

// perform runs the action on the hosts that have no excuse. The outcome counts only where there is no error.
func (a *attempt) perform(ctx context.Context, hosts []*underlay.Host) (outcome Outcome, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the %s step broke, which is a bug in it: %v", a.node.Kind.Key, fault)
		}
	}()

	if err := a.openLocal(ctx); err != nil {
		return outcome, err
	}
	defer a.closeLocal()

	// A value may be missing only on hosts that when leaves out, so its error waits.
	expandErr := a.expand(hosts)

	if a.host == "" {
		hosts, outcome, err = a.admitAll(ctx, hosts)
	} else {
		outcome, err = a.admit(ctx, hosts[0])
	}

	if outcome != admitted || err != nil {
		return outcome, err
	}

	if expandErr != nil {
		return outcome, expandErr
	}

	return a.run(ctx, hosts)
}

// expand decodes the action again, now that the captured values are known.
func (a *attempt) expand(hosts []*underlay.Host) error {
	if !a.node.Dynamic {
		return nil
	}

	var host *underlay.Host
	if a.host != "" {
		host = hosts[0]
	}

	action, err := a.executor.Plan().Expand(a.node, a.values(host))
	if err == nil {
		a.action = action
	}

	return err
}

func (a *attempt) run(ctx context.Context, hosts []*underlay.Host) (Outcome, error) {
	if err := a.checkPreviousLogs(); err != nil {
		return Passed, err
	}

	switch a.action.Scope() {
	case steps.Cluster:
		hosts = a.localHosts()
	case steps.Power:
		if err := a.executor.notePower(a.node, hosts); err != nil {
			return Passed, err
		}
	}

	a.warnOfUnsetValues(hosts)
	a.began = true

	err := a.action.Run(ctx, a.env(hosts))
	if skip, isSkip := errors.AsType[noSnapshotError](err); isSkip {
		return skipped(events.ByCheckpoint, skip.Error()), nil
	}

	return Passed, err
}

// values returns the variables of a command on a host, or with nil the values of an action on none.
func (a *attempt) values(host *underlay.Host) map[string]string {
	if a.isLocal(host) {
		return a.localValues()
	}

	if host == nil {
		return a.executor.visibleValues(a.node, "")
	}

	values := a.executor.visibleValues(a.node, host.Name)
	values[plan.HostValue] = host.Name
	values[plan.AddressValue] = host.Reachable()

	return values
}

// warnOfUnsetValues speaks up before a script uses a value whose step was skipped or failed.
func (a *attempt) warnOfUnsetValues(hosts []*underlay.Host) {
	if len(a.node.Expects) == 0 || len(hosts) == 0 {
		return
	}

	values := a.values(hosts[0])

	for _, name := range a.node.Expects {
		if _, set := values[name]; !set {
			a.warn("$" + name + " is not set, since the step that captures it did not pass")
		}
	}
}

// runOnce gives a command an id that is the same after a resume, provided that the action makes the same calls.
func (a *attempt) runOnce(ctx context.Context, host *underlay.Host, command underlay.Command) (int, error) {
	code, err := a.command(ctx, host, a.nextJob(host), command)

	a.mu.Lock()
	defer a.mu.Unlock()

	a.exitCode = nil
	if err == nil {
		a.exitCode = &code
	}

	return code, err
}

func (a *attempt) nextJob(host *underlay.Host) string {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.calls[host.Name]++
	job := fmt.Sprintf("%s%d", a.prefix, a.calls[host.Name])

	if a.host != "" && a.host != host.Name { // other hosts' tries may use the same helper
		job += "-" + plan.Fingerprint(a.executor.Private.Key, a.host)
	}

	return job
}

// command runs a command with the step's values. One with no job id may be repeated.
func (a *attempt) command(ctx context.Context, host *underlay.Host, job string, command underlay.Command) (int, error) {
	env := a.values(host)
	maps.Copy(env, command.Env)
	command.Env = env

	if command.Stdout == nil {
		command.Stdout = a.log.stream()
	}

	command.Notify = func(message string) { a.executor.Journal.Notice(a.node.ID, host.Name, message) }

	return host.Run(ctx, job, a.placed(host, command))
}
