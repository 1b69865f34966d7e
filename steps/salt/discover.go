package salt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// nameGrain holds the addresses that a minion's own name resolves to.
const nameGrain = "fqdn_ip4"

// A name from the lab goes into selectors, paths and templates, and from there into commands.
var hostName = regexp.MustCompile(`^\w[\w.-]{0,199}$`)

type discover struct {
	Target  string        `yaml:"target" short:"true" doc:"A compound target: the minions to add (*)."`
	Network netip.Prefix  `yaml:"network" doc:"The subnet of the address that SSH uses. Default: the address nearest to the master's."`
	Grain   string        `yaml:"grain" doc:"The grain that holds a minion's addresses (ipv4), such as ipv6 or ip4_interfaces:eth1."`
	SSH     scenarios.SSH `yaml:"ssh" doc:"How to log in to the new hosts. The master's login supplies what is left out."`
	Roles   []string      `yaml:"roles" doc:"The roles that each minion gains (salt_minion)."`
	master  `yaml:",inline"`
}

func (d *discover) Summary() string { return "discover the minions " + d.Target }

func (d *discover) Review(r steps.Review) {
	defaultToMaster(r)
	r.ChangesInventory()
	if strings.TrimSpace(d.Target) == "" {
		r.Errorf("target", "target: expected a compound target such as *, found an empty one")
	}
	if strings.TrimSpace(d.Grain) == "" {
		r.Errorf("grain", "grain: expected a grain's name such as ipv4, found an empty one")
	}
	for _, role := range d.Roles {
		if role == "" || strings.ContainsAny(role, " \t\n(),") {
			r.Errorf("roles", "roles: expected one word for each role, found %.100q", role)
		}
	}
}

func (d *discover) Run(ctx context.Context, env *steps.Env) error {
	host, err := pickMaster(ctx, env)
	if err != nil {
		return err
	}
	minions, err := d.ask(ctx, env, host)
	if err != nil {
		return err
	}
	hosts, err := d.hosts(minions, host.Host, env)
	if err != nil {
		return err
	}
	return env.Amend(hosts, nil)
}

func (d *discover) ask(ctx context.Context, env *steps.Env, host *underlay.Host) ([]*minion, error) {
	j := newJudge(request{master: d.master, target: d.Target, function: "grains.item", arguments: []word{{text: d.Grain}, {text: nameGrain}}})
	found := map[string]*minion{}
	j.grains, j.answered = []string{d.Grain, nameGrain}, func(name string, answer digest) {
		found[name] = &minion{name: name, addresses: addresses(answer.inner[d.Grain]), named: addresses(answer.inner[nameGrain])}
	}
	s := session{env: env, host: host}
	code, err := s.send(ctx, env.Run, j)
	if err == nil {
		err = s.conclude(ctx, j, code)
	}
	if err != nil {
		return nil, err
	}
	var minions []*minion
	for _, name := range slices.Sorted(maps.Keys(j.minions)) {
		minions = append(minions, cmp.Or(found[name], &minion{name: name}))
	}
	return minions, nil
}

// hosts returns a host for each minion, or else all that is wrong with them.
func (d *discover) hosts(minions []*minion, master scenarios.Host, env *steps.Env) ([]scenarios.Host, error) {
	dropShared(minions, d.Network)
	match(minions, env.Lab)
	var hosts []scenarios.Host
	var faults []string
	for _, m := range minions {
		candidates := m.candidates(d.Network, master)
		switch {
		case m.host != "":
			fmt.Fprintf(env.Log, "%s is the lab's host %s\n", plain.Text(m.name), m.host)
			hosts = append(hosts, scenarios.Host{Name: m.host, Roles: d.Roles})
		case !hostName.MatchString(m.name) || slices.Contains([]string{"all", "and", "or", "not"}, m.name):
			faults = append(faults, fmt.Sprintf("expected a minion's name of letters, digits, dots and dashes that is no word of selectors, found %q", m.name))
		case len(candidates) == 0:
			where := ""
			if d.Network.IsValid() {
				where = " in " + d.Network.String()
			}
			faults = append(faults, fmt.Sprintf("%s: expected an address of its own%s in the grain %s, found %s", m.name, where, d.Grain, cmp.Or(some(m.addresses), "none")))
		default:
			if len(candidates) > 1 {
				env.Warn(fmt.Sprintf("%s has the addresses %s, and the first is used; choose with network or grain", m.name, some(candidates)))
			}
			fmt.Fprintf(env.Log, "%s is a new host at %s\n", m.name, candidates[0])
			hosts = append(hosts, scenarios.Host{Name: m.name, Address: candidates[0].String(), Roles: d.Roles, SSH: overlay(master.SSH, d.SSH)})
		}
	}
	if len(faults) > mostNamed {
		faults = append(faults[:mostNamed], fmt.Sprintf("and %d more", len(faults)-mostNamed))
	}
	if len(faults) > 0 {
		return nil, errors.New(strings.Join(faults, "\n") + "\nno host was added; target can leave a minion out")
	}
	return hosts, nil
}

// overlay returns the master's login, with what the step gives in its place.
func overlay(login, given scenarios.SSH) scenarios.SSH {
	if given.Key != "" {
		login.Passphrase = ""
	}
	for field, value := range reflect.ValueOf(given).Fields() {
		if !value.IsZero() {
			reflect.ValueOf(&login).Elem().FieldByIndex(field.Index).Set(value)
		}
	}
	return login
}
