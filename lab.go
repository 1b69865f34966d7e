package seatrial

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/cucumber/godog"
	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/kube"
	"github.com/seatrial/seatrial/underlay"
)

// Options are the flags of `seatrial run`. The zero value is their defaults.
type Options struct {
	// Underlay is a file of hosts, Driver replaces their drivers, and Lab names a lab that is up.
	Underlay, Driver, Lab string
	// Vars are NAME=VALUE. Only picks cells of a matrix, each as KEY=VALUE; for [Run] and [Deploy] it must pick one.
	Vars, Only []string
	Labels     map[string]string
	// Out is the run's folder. Keep is "never", "failed" or "always".
	Out, Keep string
	// AllowReimage lets the run wipe the machines that its files ask it to.
	AllowReimage bool
	// AllowLocal lets a rehearsal run its local steps.
	AllowLocal bool
	// WaitForLab is how long to wait for machines that another run has leased.
	WaitForLab time.Duration
	// Kinds and Drivers are added to the built-in ones.
	Kinds   []steps.Kind
	Drivers map[string]underlay.Driver
}

func (o Options) prepare(file string) (*runner.Plan, runner.Options, error) {
	catalog, input, how, err := o.setUp()
	if err != nil {
		return nil, how, err
	}

	input.Files = []string{file}

	plan := catalog.Prepare(input, runner.ToRun)
	if err := plan.Problems.Err(); err != nil {
		return nil, how, errors.New(plan.Secrets.String(err.Error()))
	}

	name := time.Now().UTC().Format("20060102-150405.000-") + filename.Safe(plan.Scenario.Name)
	how.Dir = cmp.Or(o.Out, filepath.Join(".seatrial", "runs", name))

	return plan, how, nil
}

// Run runs a scenario or a feature to its end. The error is nil only if the run
// passed. The result is nil only if nothing ran.
func Run(ctx context.Context, file string, options Options) (*reports.Result, error) {
	plan, how, err := options.prepare(file)
	if err != nil {
		return nil, err
	}
	return verdict(plan.Run(ctx, how))
}

func verdict(ending *runner.Ending, err error) (*reports.Result, error) {
	if ending == nil {
		return nil, err
	}
	if ending.Status.Bad() {
		err = errors.Join(fmt.Errorf("%s: %s: %s", ending.Scenario, ending.Status, ending.Message), err)
	}
	return ending.Result, err
}

// Lab is a deployed lab whose run waits for your own steps.
type Lab struct {
	session *runner.Session
	dir     string
	cluster *clusterAccess
}

// Deploy runs a scenario up to the end of its verify. The lab must be closed.
// ctx bounds the lab's whole life.
func Deploy(ctx context.Context, file string, options Options) (*Lab, error) {
	lab := &Lab{cluster: &clusterAccess{}}
	options.Kinds = append(slices.Clip(options.Kinds), steps.Kind{Key: clusterKey, Check: true, New: func() steps.Action { return lab.cluster }})
	plan, how, err := options.prepare(file)
	if err != nil {
		return nil, err
	}
	if lab.session, err = plan.Open(ctx, how); err != nil {
		return nil, err
	}
	lab.dir = how.Dir
	return lab, nil
}

// Hosts returns the lab's hosts, for their addresses, files and connections.
func (l *Lab) Hosts() []*underlay.Host { return l.session.Hosts() }

// Begin starts a test, which is a suite in the reports. Where the lab can be
// snapshotted, the test starts from the deployed state.
func (l *Lab) Begin(name string) error { return l.session.Begin(name) }

// Do runs one step, written in YAML. A failure fails the run too.
func (l *Lab) Do(ctx context.Context, step string) (reports.Step, error) { return l.do(ctx, step) }

// do records the place that called its caller as the step's source.
func (l *Lab) do(ctx context.Context, step string) (reports.Step, error) {
	_, file, line, _ := runtime.Caller(2)
	return l.session.Do(ctx, step, file, line)
}

// Output runs a script on the hosts of a selector, and returns what each printed, with secrets masked.
func (l *Lab) Output(ctx context.Context, hosts, script string) (map[string]string, error) {
	step, _ := json.Marshal(map[string]string{"cmd": script, "hosts": hosts})
	result, err := l.do(ctx, string(step))
	outputs := map[string]string{}
	for _, host := range result.Hosts {
		if host.Log != "" {
			text, readErr := os.ReadFile(filepath.Join(l.dir, host.Log))
			outputs[host.Name], err = string(text), errors.Join(err, readErr)
		}
	}
	return outputs, err
}

// Kubernetes returns what client-go needs to reach the scenario's cluster,
// through the first of its hosts that answers. Ask again after that host has died.
func (l *Lab) Kubernetes(ctx context.Context) (*rest.Config, error) {
	if _, err := l.do(ctx, clusterKey+": true"); err != nil {
		return nil, err
	}
	return l.cluster.config, nil
}

// Bind gives a godog suite the sentences of seatrial; call it in the ScenarioInitializer.
// The suite must run its Scenarios one at a time.
func (l *Lab) Bind(scenario *godog.ScenarioContext) { l.session.Bind(scenario) }

// Close ends the run: on_failure if anything failed, finally, the teardown and
// the reports. failed, such as t.Failed(), says whether your own checks did.
// The error is nil only if the run passed. A second call returns the same.
func (l *Lab) Close(failed bool) (*reports.Result, error) {
	if failed {
		l.session.Fail("the caller's own checks failed")
	}
	for _, hangUp := range l.cluster.hangUps {
		hangUp()
	}

	l.cluster.hangUps = nil

	return verdict(l.session.Close())
}

const clusterKey = "kubernetes_client"

// clusterAccess is the step behind [Lab.Kubernetes].
type clusterAccess struct {
	config  *rest.Config
	hangUps []func()
}

func (c *clusterAccess) Scope() steps.Scope    { return steps.Cluster }
func (c *clusterAccess) Review(r steps.Review) { r.NeedCluster() }
func (c *clusterAccess) Summary() string       { return "Connect to Kubernetes" }

func (c *clusterAccess) Run(ctx context.Context, env *steps.Env) error {
	config, hangUp, err := kube.Connect(ctx, env)
	if err == nil {
		c.config, c.hangUps = config, append(c.hangUps, hangUp)
	}
	return err
}
