package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

var queueKind = steps.Kind{
	Key:         "queue",
	Doc:         "Checks that a queue, which is a file of jobs, is empty.",
	New:         func() steps.Action { return &queue{} },
	Sentences:   []steps.Sentence{{Text: `the queue "{queue.name}" is empty on "{hosts}"`}},
	Diagnostics: queueDiagnostics,
}

type queue struct {
	Name string `yaml:"name" short:"true" required:"true" doc:"The queue."`
}

func (q *queue) Scope() steps.Scope  { return steps.EachHost }
func (q *queue) Review(steps.Review) {}
func (q *queue) Summary() string     { return "The queue " + q.Name + " is empty" }

func (q *queue) Run(ctx context.Context, env *steps.Env) error {
	jobs, err := q.jobs(ctx, env, env.Hosts[0])
	if err == nil && len(jobs) > 0 {
		return fmt.Errorf("expected no jobs, found %d", bytes.Count(jobs, []byte("\n")))
	}

	return err
}

func (q *queue) jobs(ctx context.Context, env *steps.Env, host *underlay.Host) ([]byte, error) {
	var jobs bytes.Buffer

	command := underlay.Command{Script: `cat "$NAME.queue"`, Env: map[string]string{"NAME": q.Name}, Stdout: &jobs}

	code, err := env.Query(ctx, host, command)
	if err == nil && code != 0 {
		err = fmt.Errorf("there is no queue %s", q.Name)
	}

	return jobs.Bytes(), err
}

var queueDiagnostics = &steps.Diagnostics{
	AtFailure: explainQueue,
	AfterPass: listBrokers,
	HostFacts: func(*underlay.Host) []steps.HostFact {
		return []steps.HostFact{{Title: "queue lengths", Script: "wc -l *.queue 2>/dev/null"}}
	},
}

func explainQueue(ctx context.Context, d *steps.Diagnosis) {
	listBrokers(ctx, d)
	d.Involve(brokers(d.Lab)...)

	failed, isOurs := d.Action.(*queue)
	if !isOurs {
		return
	}

	for _, host := range d.Hosts {
		jobs, err := failed.jobs(ctx, d.Env, host)
		d.Save(steps.Evidence{Subject: host.Name, Title: "stuck jobs", Content: jobs, Err: err, Lead: true})
	}
}

func listBrokers(_ context.Context, d *steps.Diagnosis) {
	table := steps.Table{Title: "Brokers", Columns: []string{"Host", "Address"}}
	for _, host := range brokers(d.Lab) {
		table.Rows = append(table.Rows, steps.Row{Cells: []string{host.Name, host.Reachable()}})
	}

	d.Observe(table)
}

func brokers(lab []*underlay.Host) []*underlay.Host {
	return slices.DeleteFunc(slices.Clone(lab), func(host *underlay.Host) bool { return !slices.Contains(host.Roles, "broker") })
}
