package runner

import (
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
)

// Outline is a plan as `plan --json` prints it. It holds no secret.
type Outline struct {
	Version  int              `json:"version"`
	Name     string           `json:"name"`
	Networks []OutlineNetwork `json:"networks"`
	Hosts    []OutlineHost    `json:"hosts"`
	Steps    []OutlineStep    `json:"steps"`
	// Variant is the plan's cell of its file's matrix.
	Variant map[string]string `json:"variant,omitempty"`
}

// OutlineNetwork is a network of an [Outline].
type OutlineNetwork struct {
	Name string `json:"name"`
	CIDR string `json:"cidr"`
	MTU  int    `json:"mtu,omitempty"`
	// Router joins the networks that name the same one.
	Router string `json:"router,omitempty"`
}

// OutlineHost is a host of an [Outline].
type OutlineHost struct {
	Name       string                `json:"name"`
	Driver     string                `json:"driver"`
	Roles      []string              `json:"roles"`
	Address    string                `json:"address,omitempty"`
	CPUs       int                   `json:"cpus,omitempty"`
	MemoryMiB  int64                 `json:"memory_mib,omitempty"`
	Interfaces []scenarios.Interface `json:"interfaces"`
	// Provision is set for a machine that the run would reimage.
	Provision string `json:"provision,omitempty"`
	// Machine is set for a host with any_of. Before a run it is only one that would do.
	Machine string `json:"machine,omitempty"`
	scenarios.Traits
}

// OutlineStep is an action of an [Outline].
type OutlineStep struct {
	ID          string `json:"id"`
	Phase       string `json:"phase"`
	Source      string `json:"source"`
	Description string `json:"description"`
	Kind        string `json:"kind"`
	Cmd         string `json:"cmd,omitempty"`
	// Hosts holds the selector as written where the hosts are not known before the run.
	Hosts    []string     `json:"hosts"`
	When     string       `json:"when,omitempty"`
	Tags     []string     `json:"tags,omitempty"`
	Retry    OutlineRetry `json:"retry"`
	Timeout  float64      `json:"timeout_s"`
	SkipFail bool         `json:"skip_fail"`
}

// OutlineRetry is how an [OutlineStep] is retried. A Count of 0 means that only For limits it.
type OutlineRetry struct {
	Count   int     `json:"count"`
	Delay   float64 `json:"delay_s"`
	Backoff float64 `json:"backoff,omitempty"`
	For     float64 `json:"for_s,omitempty"`
}

// Outline returns the hosts and actions of a sound plan as they would run.
func (p *Plan) Outline() Outline {
	outline := Outline{Version: 1, Name: p.Scenario.Name, Networks: []OutlineNetwork{}, Hosts: []OutlineHost{}, Steps: []OutlineStep{}}
	outline.Variant = p.Variant()

	if underlay := p.Scenario.Underlay; underlay != nil {
		for _, network := range underlay.Networks {
			outline.Networks = append(outline.Networks, OutlineNetwork{Name: network.Name, CIDR: network.CIDR.String(), MTU: network.MTU, Router: network.Router})
		}

		for _, host := range underlay.Hosts {
			outline.Hosts = append(outline.Hosts, outlineHost(host))
		}
	}

	for _, node := range p.planned.Nodes {
		if !node.Group && node.LeftOut == "" {
			outline.Steps = append(outline.Steps, p.outlineStep(node))
		}
	}

	return outline
}

func outlineHost(host scenarios.Host) OutlineHost {
	outline := OutlineHost{
		Name: host.Name, Driver: host.Driver, Roles: append([]string{}, host.Roles...), Address: host.Address,
		CPUs: host.CPUs, MemoryMiB: host.Memory >> 20, Interfaces: append([]scenarios.Interface{}, host.Interfaces...), Traits: host.Traits,
		Machine: host.Machine,
	}

	if host.Reimages() {
		outline.Provision = host.Provision
	}

	return outline
}

func (p *Plan) outlineStep(node *plan.Node) OutlineStep {
	hide := p.Secrets.String
	tries := node.Tries

	hosts := node.Hosts
	if node.OnBatch() {
		hosts = node.Rollout.Rolling.Hosts
	}

	step := OutlineStep{
		ID: string(node.ID), Phase: node.Phase, Source: hide(node.Source), Description: hide(node.Description), Kind: node.Kind.Key,
		Cmd: hide(node.Script()), Hosts: p.hostNames(hosts), When: hide(node.When), Timeout: node.Limit().Seconds(), SkipFail: node.SkipFail,
		Retry: OutlineRetry{Count: tries.Count, Delay: tries.Delay.Seconds(), Backoff: tries.Backoff, For: tries.For.Seconds()},
	}

	for _, tag := range node.Tags {
		step.Tags = append(step.Tags, hide(tag))
	}

	return step
}

// hostNames returns the selector as it is written where its hosts are not known before the run.
func (p *Plan) hostNames(selector scenarios.Selector) []string {
	if selector.IsZero() {
		return []string{}
	}

	if p.Scenario.Underlay != nil {
		if names, err := p.planned.Match(selector, nil); err == nil {
			return names
		}
	}

	if listed := selector.Listed(); listed != nil {
		return listed
	}

	return []string{selector.String()}
}
