package execute

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/verdict"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/monitor"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const longestReason = 300

// watch is one monitor while its step runs.
type watch struct {
	plan.Monitor
	executor *Executor
	index    int
	tally    monitor.Tally
	remarks  *remarks
	samplers []*monitor.Sampler
	probes   []*probe
	// problem is why there are no samplers.
	problem  string
	cutShort atomic.Bool
}

// runWatched runs a step, with all its tries, under its monitors. They never stop it: they judge it once it has ended.
func (e *Executor) runWatched(ctx context.Context, node *plan.Node, run func() Outcome) Outcome {
	if node.Monitors == nil {
		return run()
	}

	if ctx.Err() != nil || !e.Journal.Append(events.Event{Type: events.WatchStarted, Step: string(node.ID)}) {
		return Stopped(ctx)
	}

	watches := make([]*watch, len(node.Monitors))
	for i, planned := range node.Monitors {
		watches[i] = e.newWatch(planned, i)
	}

	stop := startSampling(ctx, watches)
	result := run()

	stop(!result.Status.Bad() && journal.AskOf(e.Journal, node.ID, func(step *events.Step) bool { return step.Watching.Worked }))

	for _, one := range watches {
		one.end()

		if one.cutShort.Load() {
			result = Worse(result, Stopped(ctx))
		}
	}

	return e.judgeWatches(node, result)
}

// startSampling returns once every host has made its first try. stop returns once each has made its last.
func startSampling(ctx context.Context, watches []*watch) (stop func(patient bool)) {
	var first, all sync.WaitGroup

	var ends []chan bool

	for _, one := range watches {
		for _, sampler := range one.samplers {
			ended := make(chan bool, 1)
			ends = append(ends, ended)

			first.Add(1)
			all.Go(func() {
				sampler.First(ctx)
				first.Done()

				if !sampler.Run(ctx, ended) {
					one.cutShort.Store(true)
				}
			})
		}
	}

	first.Wait()

	return func(patient bool) {
		for _, ended := range ends {
			ended <- patient
		}

		all.Wait()
	}
}

// judgeWatches lets the step's own failure speak first, since it is the likelier cause.
func (e *Executor) judgeWatches(node *plan.Node, result Outcome) Outcome {
	failure := journal.Ask(e.Journal, func(state *events.State) string {
		return verdict.MonitorFailure(state, state.Step(string(node.ID)))
	})

	switch {
	case failure == "":
	case result.Status.Bad():
		result.Message += "\n" + failure
	default:
		result.Status = events.Failed
		result.Message = failure
		result.byMonitor = true
	}

	return result
}

func (e *Executor) newWatch(planned plan.Monitor, index int) *watch {
	w := &watch{Monitor: planned, executor: e, index: index}
	w.remarks = &remarks{journal: e.Journal, step: planned.ID}

	selected, err := e.selectHosts(planned.Node, planned.Hosts, never)
	hosts := slices.DeleteFunc(selected.hosts, (*underlay.Host).Off)

	switch scope := planned.Action.Scope(); {
	case err != nil:
		w.problem = err.Error()
	case scope != steps.Cluster && len(hosts) == 0:
		w.problem = "all its hosts are powered off"
	case scope != steps.EachHost || planned.Pick != "":
		w.addSampler("", hosts)
	default:
		for i, host := range hosts {
			w.addSampler(host.Name, hosts[i:i+1])
		}
	}

	return w
}

func (w *watch) addSampler(name string, hosts []*underlay.Host) {
	probe := &probe{executor: w.executor, node: w.Node, hosts: hosts, warn: w.remarks.warn}

	w.probes = append(w.probes, probe)
	w.samplers = append(w.samplers, &monitor.Sampler{
		Prepare: probe.prepare, Probe: probe.try,
		Tracker: monitor.Tracker{
			Rules: monitor.Rules{Every: w.Every, MaxOutage: w.MaxOutage, Timeout: w.Timeout},
			Tally: &w.tally, Tell: func(change monitor.Change) { w.record(name, change) },
		},
	})
}

func (w *watch) record(host string, change monitor.Change) {
	// Secrets are hidden first, or shortening could leave half of one.
	reason := plain.Line(w.executor.Plan().Secrets.String(change.Reason), longestReason)

	w.executor.Journal.Append(events.Event{
		Type: change.Type, Step: string(w.ID), Host: host, Message: reason,
		Sight: &events.Sight{Monitor: w.index, At: change.At.UTC(), Since: change.Since.UTC()},
	})

	if change.Type == events.MonitorDown {
		w.log(fmt.Sprintf("%s %s: %s\n%s\n", change.At.UTC().Format(time.RFC3339Nano), host, reason, change.Output))
	}
}

// log keeps the output of each try that began an outage. The journal has all that the verdict needs, so errors are dropped.
func (w *watch) log(text string) {
	name := fmt.Sprintf("%s-during-%d.log", w.executor.key(w.Node), w.index+1)

	file, err := os.OpenFile(filepath.Join(w.executor.Dir, "logs", name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return
	}

	_, _ = file.WriteString(text)
	_ = file.Close()
}

func (w *watch) end() {
	sight := &events.Sight{Monitor: w.index}
	sight.Tries, sight.Omitted = w.tally.Counts()

	event := events.Event{Type: events.MonitorEnded, Step: string(w.ID), Status: events.Passed, Message: w.problem, Sight: sight}
	if w.cutShort.Load() {
		event.Status = events.Interrupted
	}

	w.executor.Journal.Append(event)

	for _, probe := range w.probes {
		probe.close()
	}
}
