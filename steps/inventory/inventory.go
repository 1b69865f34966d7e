// Package inventory is the step that changes which hosts later steps see.
package inventory

import (
	"context"
	"errors"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
)

// Kinds returns inventory.
func Kinds() []steps.Kind {
	return []steps.Kind{{
		Key:       "inventory",
		Sentences: inventorySentences,
		New:       func() steps.Action { return &change{} },
		Doc: "Forgets the step's hosts, or gives them roles, for the rest of the run. " +
			"The hosts are not touched, and may be dead. A forgotten host matches no selector, and is still removed with its lab. It comes back if `discover` finds it. " +
			"Selectors of later steps are matched when they are reached, and later includes are rendered again.",
		Example: `- {inventory: forget, node_name: ctl03}
- {inventory: {add_roles: [control, etcd]}, node_name: spare01}`,
	}}
}

type change struct {
	Forget   forget   `yaml:"forget" short:"true" doc:"true to forget the hosts; as a lone value, the word forget."`
	AddRoles []string `yaml:"add_roles" doc:"Roles to give them."`
}

type forget bool

func (f *forget) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "forget", "true", "yes":
		*f = true
	case "false", "no":
	default:
		return errors.New("expected forget, or a mapping with forget: true or add_roles; the hosts go in the step's hosts")
	}
	return nil
}

func (c *change) Scope() steps.Scope { return steps.Power }

func (c *change) Summary() string {
	if c.Forget {
		return "Forget hosts"
	}
	return "Add the roles " + strings.Join(c.AddRoles, ", ")
}

func (c *change) Review(r steps.Review) {
	if r.ChangesInventory(); bool(c.Forget) == (len(c.AddRoles) > 0) {
		r.Errorf("", "inventory: expected either forget or add_roles")
	}
}

func (c *change) Run(_ context.Context, env *steps.Env) error {
	var changed []scenarios.Host
	var forgotten []string
	for _, host := range env.Hosts {
		if c.Forget {
			forgotten = append(forgotten, host.Name)
		} else {
			changed = append(changed, scenarios.Host{Name: host.Name, Roles: c.AddRoles})
		}
	}
	return env.Amend(changed, forgotten)
}
