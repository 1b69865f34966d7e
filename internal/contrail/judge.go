package contrail

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Rules are what a user adds to the judging.
type Rules struct {
	// Require names services that every node must list.
	Require []string
	// Ignore names services whose state is at most a warning.
	Ignore []string
	// Containers must each have reported on every node.
	Containers []string
	MinNodes   int
	// OneSavedOutput lets a lone node be all backup, since its peers are not in view.
	OneSavedOutput bool
}

type judge struct {
	Rules
	Verdict
	// candidates holds every active or backup instance of each elected service.
	candidates map[string][]Problem
}

// Judge gives the health of the reports' nodes, taken as one cluster.
func Judge(reports []Report, rules Rules) Verdict {
	j := judge{Rules: rules, Verdict: Verdict{Warnings: []string{}, Problems: []Problem{}}, candidates: map[string][]Problem{}}
	var nodes []string
	byNode := map[string][]Report{}
	for _, report := range reports {
		j.report(report)
		if report.hasStatus() {
			if byNode[report.Node] == nil {
				nodes = append(nodes, report.Node)
			}
			byNode[report.Node] = append(byNode[report.Node], report)
		}
	}
	j.Nodes = len(nodes)
	for _, node := range nodes {
		j.completeness(node, byNode[node])
	}
	for _, id := range slices.Sorted(maps.Keys(j.candidates)) {
		j.election(j.candidates[id])
	}
	if j.Nodes < j.MinNodes {
		j.add(Problem{State: Missing, Reason: fmt.Sprintf("expected at least %d nodes, found %d", j.MinNodes, j.Nodes)})
	}
	if j.Services == 0 && len(j.Problems) == 0 {
		j.add(Problem{State: Missing, Reason: "no service is left to judge"})
	}
	j.Healthy = len(j.Problems) == 0
	return j.Verdict
}

func (j *judge) add(problem Problem) {
	if j.ignores(problem) {
		j.Warnings = append(j.Warnings, "ignored: "+problem.String())
		return
	}
	j.Problems = append(j.Problems, problem)
}

// ignores takes SECTION/* for a problem of a whole section, too.
func (j *judge) ignores(problem Problem) bool {
	if problem.Service != "" {
		return matches(j.Ignore, problem.Section, problem.Service)
	}

	return problem.Section != "" && slices.Contains(j.Ignore, problem.Section+"/*")
}

func (j *judge) report(r Report) {
	for _, warning := range r.Warnings {
		j.Warnings = append(j.Warnings, origin(r.Node, r.Container)+": "+warning)
	}
	for _, fault := range r.Faults {
		fault.Node, fault.Container = r.Node, r.Container
		j.add(fault)
	}
	stopped := map[[2]string]Container{}
	for _, container := range r.Containers {
		if container.State != "running" {
			stopped[[2]string{container.Pod, container.Service}] = container
		}
	}
	supervised, listed := map[string]bool{}, map[string]bool{}
	for _, service := range r.Services {
		supervised[service.Name] = supervised[service.Name] || service.supervised && service.State == Active
		listed[identity(service.Section, service.Name)] = true
	}
	for _, service := range r.Services {
		if service.State == Inactive && !service.supervised && supervised[service.Name] {
			continue // init.d does not know that supervisord runs it
		}
		found, key := r.problem(service), [2]string{service.Section, service.Name}
		if container, ok := stopped[key]; ok && service.State != Active && service.State != Backup {
			found.Reason = joined("; ", found.Reason, joined(": ", "its container is "+container.State, container.Status))
			delete(stopped, key)
		}
		j.service(found)
	}
	for _, container := range r.Containers {
		found := r.problem(Service{Section: container.Pod, Name: container.Service, State: container.State, Reason: container.Status})
		_, untold := stopped[[2]string{container.Pod, container.Service}]
		switch id := identity(container.Pod, container.Service); {
		case container.State != "running" && untold:
			j.add(found)
		case container.State == "running" && container.Pod != "" && hasIntrospect(id) && !listed[id] && len(r.Services) > 0:
			found.State, found.Reason = Missing, "its container runs, but the output ends without its state"
			j.add(found)
		}
	}
}

func (j *judge) service(found Problem) {
	id := identity(found.Section, found.Service)
	ignored := matches(j.Ignore, found.Section, found.Service)
	if !ignored {
		j.Services++
	}
	switch {
	case elected(id) && (found.State == Active || found.State == Backup):
		if !ignored {
			j.candidates[id] = append(j.candidates[id], found)
		}
	case found.State == Backup:
		found.Reason = "only schema, svc-monitor, device-manager, kube-manager and the vCenter plugin may be backup"
		j.add(found)
	case found.State != Active:
		j.add(found)
	}
	if found.State == Active && strings.HasSuffix(found.Reason, " down") {
		j.Warnings = append(j.Warnings, found.String())
	}
}

// election wants one active instance: "backup" only means that introspect refused a connection.
func (j *judge) election(candidates []Problem) {
	var leaders []string
	for _, candidate := range candidates {
		if candidate.State == Active {
			leaders = append(leaders, candidate.Node)
		}
	}
	slices.Sort(leaders)
	leaders = slices.Compact(leaders)

	first := candidates[0]
	allActive := !slices.ContainsFunc(candidates, func(candidate Problem) bool { return candidate.State != Active })

	if len(leaders) > 1 && allActive && mayAllBeActive(identity(first.Section, first.Service)) {
		j.Warnings = append(j.Warnings, fmt.Sprintf(
			"%s is active on all its %d nodes, which is right only where it holds no election, as in nested mode", first.Service, len(leaders)))
		return
	}

	for _, found := range candidates {
		switch {
		case len(leaders) == 0 && j.OneSavedOutput && j.Nodes == 1:
			found.Reason = "it must be active on another node; judge the nodes together to see"
			j.Warnings = append(j.Warnings, found.String())
		case len(leaders) == 0:
			found.Reason = "it must be active on exactly one node, and is on none"
			j.add(found)
		case len(leaders) > 1 && found.State == Active:
			found.Reason = "it must be active on exactly one node, and is on " + Excerpt(strings.Join(leaders[:min(len(leaders), 10)], ", "))
			j.add(found)
		}
	}
}

// completeness finds what a node leaves out, as doctrail does with a stopped container.
func (j *judge) completeness(node string, reports []Report) {
	for _, pattern := range j.Require {
		if !slices.ContainsFunc(reports, func(r Report) bool { return r.lists(pattern) }) {
			j.Problems = append(j.Problems, Problem{Node: node, Service: pattern, State: Missing, Reason: "it is required, and the node does not list it"})
		}
	}
	for _, container := range j.Containers {
		if !slices.ContainsFunc(reports, func(r Report) bool { return r.Container == container }) {
			j.add(Problem{Node: node, Container: container, State: Missing, Reason: "the container gave no status; doctrail skips a stopped one"})
		}
	}
}

func (r Report) lists(pattern string) bool {
	patterns := []string{pattern}
	return slices.ContainsFunc(r.Services, func(s Service) bool { return matches(patterns, s.Section, s.Name) }) ||
		slices.ContainsFunc(r.Containers, func(c Container) bool { return matches(patterns, c.Pod, c.Service) })
}
