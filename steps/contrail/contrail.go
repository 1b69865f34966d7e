// Package contrail holds the check that waits for OpenContrail, Tungsten Fabric or OpenSDN to be healthy.
package contrail

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/contrail"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

// Kinds returns contrail.
func Kinds() []steps.Kind {
	return []steps.Kind{{
		Key:         "contrail",
		Sentences:   contrailSentences,
		Diagnostics: diagnostics,
		Check:       true,
		Doc: `Waits until Contrail is healthy, judged across all the nodes that it asks.

It runs ` + "`contrail-status`" + ` in pods or on the step's hosts, or reads the daemons'
introspect ports. Output that comes through doctrail or Salt is understood. Every
service must be active, except that schema, svc-monitor, device-manager, kube-manager
and the vCenter plugin are each active on one node and backup on the others.
Empty or unreadable output is a failure.

With ` + "`pods`" + ` it needs Kubernetes 1.9 or later. [Checks](checks.md) has the rules in full.`,
		Example: `- contrail:
    pods: {namespace: kube-system, selector: app=opencontrail, one_on: "role:control"}
    containers: [opencontrail-controller, opencontrail-analytics]
- contrail: {require: [contrail-vrouter-agent]}
  hosts: "role:compute"
- contrail:
    command: salt -C 'I@opencontrail:database' cmd.run 'doctrail all contrail-status'
    min_nodes: 3
    ignore: [contrail-snmp-collector]
  hosts: cfg01
- contrail: {introspect: [control, api, schema]}
  hosts: "role:control"`,
		New: func() steps.Action { return &check{} },
	}}
}

const defaultCommand = "contrail-status"

type check struct {
	Pods       *podSet       `yaml:"pods" doc:"Ask in these pods, which must also be ready, and not on the step's hosts."`
	Containers []string      `yaml:"containers" doc:"In pods, the containers to ask. Default: all that have the command. On hosts, the containers that doctrail must list on every node."`
	Command    string        `yaml:"command" short:"true" as:"shell" doc:"The shell command that prints the status (contrail-status)."`
	Sudo       bool          `yaml:"sudo" doc:"On hosts, run the command, or read the files of tls, with sudo."`
	Introspect []string      `yaml:"introspect" doc:"Read these daemons' introspect ports on each host, in place of a command. Each is NAME, NAME:PORT or a standard port; true means those in require and any other that answers."`
	TLS        *tlsFiles     `yaml:"tls" doc:"Speak HTTPS to the introspect ports, with these files of each host."`
	Require    []string      `yaml:"require" doc:"Services that every node must list. Each is NAME or SECTION/NAME, as any release spells it, and may be a glob."`
	Ignore     []string      `yaml:"ignore" doc:"Services whose state is at most a warning, named as in require."`
	MinNodes   int           `yaml:"min_nodes" min:"1" doc:"The fewest nodes that must report. Salt can leave a dead minion out."`
	StableFor  time.Duration `yaml:"stable_for" doc:"How long Contrail must stay healthy."`
}

type podSet struct {
	kubestep.PodSet `yaml:",inline"`
	Containers      []string `yaml:"containers" doc:"The same as containers beside pods."`
}

func (c *check) Scope() steps.Scope {
	if c.Pods != nil {
		return steps.Cluster
	}
	return steps.AllHosts
}

func (c *check) Summary() string {
	if c.Pods != nil {
		return "Wait for Contrail in " + c.Pods.Describe()
	}
	return "Wait for Contrail"
}

func (c *check) Review(r steps.Review) {
	introspects := len(c.Introspect) > 0
	if c.Pods != nil {
		c.Pods.ReviewAt(r, "contrail.pods")
	}
	for _, conflict := range []struct {
		found        bool
		key, message string
	}{
		{introspects && c.Pods != nil, "introspect", "introspect works on the step's hosts, so it cannot stand beside pods"},
		{introspects && c.Command != "", "introspect", "give either introspect or command"},
		{introspects && len(c.Containers) > 0, "containers", "containers has no meaning with introspect"},
		{!introspects && c.TLS != nil, "tls", "tls has a meaning only with introspect"},
		{c.Pods != nil && c.Sudo, "sudo", "sudo has no meaning with pods"},
	} {
		if conflict.found {
			r.Errorf("contrail."+conflict.key, "%s", conflict.message)
		}
	}
	reviewGlobs(r, "contrail.require", c.Require)
	reviewGlobs(r, "contrail.ignore", c.Ignore)
	for _, name := range c.Require {
		if slices.Contains(c.Ignore, name) {
			r.Errorf("contrail.ignore", "%s is both required and ignored", name)
		}
	}
	if !introspects || slices.ContainsFunc(slices.Concat(c.Introspect, c.Require), captured.In) {
		return
	}
	if probes, err := c.probes(); err != nil {
		r.Errorf("contrail.introspect", "%v", err)
	} else if !slices.ContainsFunc(probes, func(p probe) bool { return p.expected }) {
		r.Warnf("contrail.introspect", "a daemon that is down looks like one that is not installed; name the daemons here or in require")
	}
}

func reviewGlobs(r steps.Review, key string, globs []string) {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			r.Errorf(key, "expected a service's name or a glob, found %q", glob)
		}
	}
}

func (c *check) Run(ctx context.Context, env *steps.Env) error {
	rules := contrail.Rules{Require: c.Require, Ignore: c.Ignore, MinNodes: c.MinNodes}
	switch {
	case c.Pods != nil:
		return c.inPods(ctx, env, rules)
	case len(env.Hosts) == 0:
		return errors.New("there is no host to ask")
	case len(c.Introspect) > 0:
		return c.byIntrospect(ctx, env, rules)
	default:
		rules.Containers = c.Containers
		return c.byCommand(ctx, env, rules)
	}
}
