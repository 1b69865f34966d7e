package execute

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/diagnostics"
	"github.com/seatrial/seatrial/runner/internal/folder"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/values"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// The console speaks up once collecting takes this long.
const noticeable = time.Second

// diagnosis decides when diagnostics are collected: once in a run, unless that failure is mended.
type diagnosis struct {
	executor *Executor

	// mu makes steps that fail alongside wait, so that no finally gets ahead of the collecting.
	mu    sync.Mutex
	count int
	// about is the step whose failure was collected for last, or nil.
	about *plan.Node
}

// atEnd follows the last check. After a pass the step families record their tables.
func (d *diagnosis) atEnd(result Outcome) {
	if result.Status.Bad() {
		d.atFailure(nil, result)

		return
	}

	passed := d.kinds(func(step *events.Step) bool { return step.Status == events.Passed })
	d.observe(d.collector(d.folder("")).AfterPass(d.executor.Work, passed))
}

// atFailure collects at a failure that will end the run. node is nil where no step is to blame.
func (d *diagnosis) atFailure(node *plan.Node, result Outcome) {
	log := d.executor.Journal

	isFault := result.Status == events.Failed || result.Status == events.Error
	if !isFault || d.executor.Work.Err() != nil || d.executor.SkipDiagnostics {
		return
	}

	d.mu.Lock()
	defer d.mu.Unlock()

	stillFailing := d.count > 0 && (d.about == nil || log.Step(d.about.ID).Status.Bad())
	if stillFailing || node != nil && d.groupWillRecover(node) {
		return
	}

	d.count++
	d.about = node

	noticed := make(chan struct{})
	notice := time.AfterFunc(noticeable, func() {
		defer close(noticed)

		log.Notice("", "", "Collecting diagnostics")
	})

	d.collect(d.culprit(node), result.Message)

	if !notice.Stop() {
		<-noticed
	}
}

// groupWillRecover reports whether a group around the step will tolerate its failure, or try again.
func (d *diagnosis) groupWillRecover(node *plan.Node) bool {
	for id := node.ID.Parent(); id != "" && node.GroupMayRecover; id = id.Parent() {
		group := d.executor.Plan().Node(id)

		if _, again := d.executor.nextPause(group, ""); again && group.Retry != nil || group.SkipFail {
			return true
		}
	}

	return false
}

// culprit returns the action that failed, which for a group is the first within it, or nil.
func (d *diagnosis) culprit(node *plan.Node) *plan.Node {
	if node == nil || !node.Group {
		return node
	}

	for _, inner := range d.executor.Plan().Node(node.ID).Inner() {
		if d.executor.Journal.Step(inner.ID).Status.Bad() {
			return d.culprit(inner)
		}
	}

	return nil
}

func (d *diagnosis) collect(action *plan.Node, message string) {
	var id stepid.ID

	failure := diagnostics.Failure{Message: message}

	if action != nil {
		id = action.ID
		failure.Kind = action.Kind.Key
		failure.Action = action.Action
		failure.Hosts, failure.Lost = d.executor.involvedHosts(action)
	}

	into := d.folder(id)
	if d.count > 1 {
		into.Name += fmt.Sprintf("-%d", d.count)
	}

	planned := d.kinds(func(*events.Step) bool { return true })
	found := d.collector(into).AtFailure(d.executor.Work, failure, planned)

	d.observe(found.Tables)
	d.executor.Journal.Append(events.Event{Type: events.Collected, Step: string(id), Evidence: found.Evidence})
}

func (d *diagnosis) observe(tables []events.Table) {
	for _, table := range tables {
		d.executor.Journal.Append(events.Event{Type: events.Observed, Table: &table})
	}
}

// kinds returns the keys of the kinds of the steps that count.
func (d *diagnosis) kinds(counts func(*events.Step) bool) map[string]bool {
	return journal.Ask(d.executor.Journal, func(state *events.State) map[string]bool {
		keys := map[string]bool{}

		for _, step := range state.Steps {
			if counts(step) {
				keys[step.Kind] = true
			}
		}

		return keys
	})
}

func (d *diagnosis) collector(into *diagnostics.Folder) diagnostics.Collector {
	current := d.executor.Plan()
	captured := d.executor.Private.Values.Visible("", func(string) values.Sight { return values.Everything })

	remembered := func(hosts []*underlay.Host) []*underlay.Host {
		return slices.DeleteFunc(hosts, func(host *underlay.Host) bool { return current.Forgotten[host.Name] })
	}

	return diagnostics.Collector{
		Folder: into, Kinds: current.Catalog.Kinds, Scenario: current.Scenario, Lab: remembered(slices.Clone(d.executor.Lab.Hosts)),
		Match: func(selector scenarios.Selector) []*underlay.Host {
			matched, _ := current.Match(selector, captured) // a value may not have been captured yet

			return remembered(d.executor.hostsNamed(matched))
		},
	}
}

// folder gives each resume folders of its own, so that earlier evidence stays.
func (d *diagnosis) folder(step stepid.ID) *diagnostics.Folder {
	name := "run"
	if step != "" {
		name = filename.Safe("step-" + string(step))
	}

	if resumes := journal.Ask(d.executor.Journal, func(state *events.State) int { return state.Resumes }); resumes > 0 {
		name += fmt.Sprintf("-resume%d", resumes)
	}

	return &diagnostics.Folder{Run: d.executor.Dir, Name: path.Join(folder.Diagnostics, name), Secrets: d.executor.Plan().Secrets}
}

// attacher returns a try's steps.Env.Attach. A later try overwrites the files of an earlier.
func (d *diagnosis) attacher(node *plan.Node) func(subject, title string, content []byte) {
	into := sync.OnceValue(func() *diagnostics.Folder { return d.folder(node.ID) })

	return func(subject, title string, content []byte) {
		saved := into().Save(subject, title, strings.ReplaceAll(title, " ", "-")+".txt", content)
		d.executor.Journal.Append(events.Event{Type: events.Collected, Step: string(node.ID), Evidence: []events.Evidence{saved}})
	}
}
