// Package salt runs Salt's states and functions from the master, and finds its minions.
package salt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// Kinds returns salt and discover.
func Kinds() []steps.Kind {
	return []steps.Kind{{
		Key:       "salt",
		Sentences: saltSentences,
		Alias:     "do", New: func() steps.Action { return &call{Queue: true} },
		Doc: "Runs Salt states, a function, an orchestration or an event from the Salt master, and judges the result minion by minion. " +
			"A failed state, a targeted minion that did not answer and a target that matches nothing each fail the step, whatever Salt's exit code. " +
			"It runs on `role:salt_master` unless the step names a host. tcp-qa's `do` is the same step, with its keys beside it. See [Salt](salt.md).",
		Example: `- salt: {target: "I@etcd:server", state: etcd.server.service, batch: 1}
  node_name: cfg01
- salt: {target: "ctl*", function: service.restart, args: [kubelet]}
  node_name: cfg01
- salt: {target: "cmp*", function: service.status, args: [firewalld], expect: false}
  node_name: cfg01
- {do: enforceState, target: "I@nginx:server", state: nginx, node_name: cfg01}`,
	}, {
		Key:       "discover",
		Sentences: discoverSentences,
		New:       func() steps.Action { return &discover{Target: "*", Grain: "ipv4", Roles: []string{"salt_minion"}} },
		Doc: "Asks the Salt master for its minions, and adds them to the lab as `ssh` hosts. " +
			"A minion that is already a host, by full name, address or short name, only gains the roles, and comes back if it was forgotten. A minion that does not answer fails the step. " +
			"Later includes are rendered again, so `config.underlay.ssh` lists the new hosts. It runs on `role:salt_master` unless the step names a host.",
		Example: `- discover: {network: 192.0.2.0/24, ssh: {user: ubuntu}, roles: [salt_minion]}
  node_name: cfg01`,
	}}
}

// master holds what both kinds need to know about the Salt master.
type master struct {
	Sudo          bool          `yaml:"sudo" doc:"Run Salt as root, with sudo."`
	MinionTimeout time.Duration `yaml:"minion_timeout" min:"1" doc:"How long Salt waits for a silent minion: its --timeout. Default: the master's setting."`
}

// Scope is AllHosts, since of several masters only one may send the job.
func (master) Scope() steps.Scope { return steps.AllHosts }

func defaultToMaster(r steps.Review) {
	masters, _ := scenarios.ParseSelector("role:salt_master")
	r.DefaultHosts(masters)
}

// pickMaster returns the first of the step's hosts that answers. A resumed try keeps to it.
func pickMaster(ctx context.Context, env *steps.Env) (*underlay.Host, error) {
	if len(env.Hosts) == 1 {
		return env.Hosts[0], nil
	}
	name, err := env.Remember("master", func() (string, error) {
		var failures []error
		for _, host := range env.Hosts {
			err := host.Reach(ctx)
			if err == nil {
				return host.Name, nil
			}
			failures = append(failures, err)
			env.Warn(err.Error())
		}
		return "", errors.Join(failures...)
	})
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(env.Lab, func(host *underlay.Host) bool { return host.Name == name })
	if at < 0 {
		return nil, errors.New("the job was sent from " + name + ", which is no longer in the lab")
	}
	return env.Lab[at], nil
}
