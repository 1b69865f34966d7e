// Package diagnose explains a failure from the cluster's nodes, pods, events and logs. It asks for nothing else.
package diagnose

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	subject   = "cluster"
	mostPages = 20
)

// AfterPass records the nodes and the first pods, or nothing if the cluster does not answer.
func AfterPass(ctx context.Context, d *steps.Diagnosis) {
	if d.Kubernetes == nil {
		return
	}

	client, err := connect(ctx, d.Env)
	if err != nil {
		return
	}
	defer client.Close()

	for _, table := range takeSurvey(ctx, client, 1).tables() {
		d.Observe(table)
	}
}

// AtFailure saves the nodes, pods and events, and the logs of the pods in trouble.
// Where the step that failed had no hosts, it involves those of the nodes in trouble.
func AtFailure(ctx context.Context, d *steps.Diagnosis) {
	if d.Kubernetes == nil {
		return
	}

	client, err := connect(ctx, d.Env)
	if err != nil {
		d.Save(steps.Evidence{Subject: subject, Title: "nothing was collected", Err: err})
		return
	}
	defer client.Close()

	survey := takeSurvey(ctx, client, mostPages)
	suspects := suspectsAmong(survey.pods.items, d.Message)

	for _, suspect := range suspects {
		suspect.maskSecrets(d.Mask)
	}

	if len(d.Hosts) == 0 {
		d.Involve(hostsOf(survey.troubledNodes(suspects), d.Lab)...)
	}

	survey.save(d)

	// The events come first in the report, but the logs do not wait for them.
	examinations := examineAll(ctx, client, suspects)
	d.Save(clusterEvents(ctx, client))

	for _, examination := range examinations {
		for _, evidence := range <-examination {
			d.Save(evidence)
		}
	}
}

// survey is the cluster's pods and nodes.
type survey struct {
	pods  listing[pod]
	nodes listing[node]
}

func takeSurvey(ctx context.Context, client *kube.Client, pages int) survey {
	var s survey
	var listing sync.WaitGroup

	listing.Go(func() { s.pods = list[pod](ctx, client, "pods", "", pages) })
	listing.Go(func() { s.nodes = list[node](ctx, client, "nodes", "", pages) })
	listing.Wait()

	return s
}

func (s survey) tables() []steps.Table {
	var tables []steps.Table

	if !s.pods.failed() {
		table := steps.Table{Title: "Pods", Columns: []string{"Namespace", "Name", "Ready", "Status", "Restarts", "Node", "Detail"}, Omitted: s.pods.more}
		for i := range s.pods.items {
			table.Rows = append(table.Rows, s.pods.items[i].row())
		}

		tables = append(tables, table)
	}

	if !s.nodes.failed() {
		table := steps.Table{Title: "Nodes", Columns: []string{"Name", "Status", "Version", "Detail"}, Omitted: s.nodes.more}
		for _, node := range s.nodes.items {
			table.Rows = append(table.Rows, node.row())
		}

		tables = append(tables, table)
	}

	return tables
}

func (s survey) save(d *steps.Diagnosis) {
	if s.pods.err != nil {
		d.Save(steps.Evidence{Subject: subject, Title: "pods", Err: s.pods.err})
	}

	if s.nodes.err != nil {
		d.Save(steps.Evidence{Subject: subject, Title: "nodes", Err: s.nodes.err})
	}

	for _, table := range s.tables() {
		d.Observe(table)
		d.Save(steps.Evidence{Subject: subject, Title: strings.ToLower(table.Title), Content: tableText(table)})
	}
}

// troubledNodes names the nodes that are unhealthy, or that run a suspect.
func (s survey) troubledNodes(suspects []suspect) []string {
	var names []string

	for _, node := range s.nodes.items {
		if node.row().Bad {
			names = append(names, node.Metadata.Name)
		}
	}

	for _, suspect := range suspects {
		names = append(names, suspect.Spec.NodeName)
	}

	return names
}

func hostsOf(nodes []string, lab []*underlay.Host) []*underlay.Host {
	var hosts []*underlay.Host

	for _, node := range nodes {
		for _, host := range lab {
			isNode := strings.EqualFold(withoutDomain(host.Name), withoutDomain(node)) || host.Reachable() == node
			if isNode && !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}

	return hosts
}

func withoutDomain(name string) string {
	short, _, _ := strings.Cut(name, ".")

	return short
}

func clusterEvents(ctx context.Context, client *kube.Client) steps.Evidence {
	events := list[event](ctx, client, "events", "", mostPages)
	if events.failed() {
		return steps.Evidence{Subject: subject, Title: "events", Err: events.err}
	}

	return steps.Evidence{Subject: subject, Title: "events", Content: eventsText(events.items, true)}
}

// tableText leaves each last cell as it is, so that a secret in it can still be masked.
func tableText(table steps.Table) []byte {
	var text bytes.Buffer
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.StripEscape)

	if table.Columns != nil {
		fmt.Fprintln(columns, strings.ToUpper(strings.Join(table.Columns, "\t")))
	}

	for _, row := range table.Rows {
		last := len(row.Cells) - 1
		fmt.Fprintf(columns, "%s\t\xff%s\xff\n", strings.Join(row.Cells[:last], "\t"), strings.TrimSpace(row.Cells[last]))
	}

	_ = columns.Flush() // a buffer cannot fail

	return text.Bytes()
}
