// Package fault is the step that breaks hosts and networks on purpose.
package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	doHeal = "heal"
	doDie  = "die"

	longestDelay = time.Minute
	longestName  = 255
)

// Kinds returns fault.
func Kinds() []steps.Kind {
	return []steps.Kind{{
		Key: "fault", New: func() steps.Action { return &fault{} }, Sentences: sentences,
		Doc: "Breaks each of the hosts, until the end of the group that holds the step, or else of the run. " +
			"It takes one of `partition`, `loss`, `delay`, `mtu`, `kill`, `pause`, `die` and `heal`. " +
			"A fault that a host cannot make fails the step, and the machine that seatrial runs on is always refused. " +
			"[Faults](faults.md) says what each needs of a host.",
		Example: `- steps:
    - {fault: {partition: "role:compute", network: data}, hosts: ctl01}
    - {fault: {loss: 20%}, hosts: cmp001}
    - {fault: {pause: etcd}, hosts: ctl01}
    - {fault: heal, hosts: ctl01}`,
	}}
}

type fault struct {
	Partition scenarios.Selector `yaml:"partition" doc:"Drop all packets between the host and these hosts, both ways."`
	Loss      share              `yaml:"loss" doc:"Drop this share of the packets that are sent to the host, such as 20%."`
	Delay     time.Duration      `yaml:"delay" min:"1" doc:"Hold back each packet that the host sends. At most 1m."`
	MTU       int                `yaml:"mtu" min:"68" max:"65534" doc:"Drop the host's packets that are larger, without a word, as a switch with a small MTU does."`
	Network   string             `yaml:"network" doc:"The network of partition, loss, delay and mtu. Default: all of the host's."`
	Kill      string             `yaml:"kill" doc:"Send SIGKILL, once, to every process of the program with this name."`
	Pause     string             `yaml:"pause" doc:"Stop every process of the program with this name, and let them go on when the fault ends."`
	Heal      bool               `yaml:"heal" doc:"End the faults that the run has made on the hosts. The default for hosts is then all."`
	Do        string             `yaml:"do" short:"true" enum:"heal,die" doc:"heal is heal: true. die cuts the power of a sandbox host or a VM, and unlike power does not tell the checks."`
}

// share is a part of all packets, from 0 to 1.
type share float64

// UnmarshalText reads "20%" or "20". It refuses "0.2", which could mean either that or 0.2%.
func (s *share) UnmarshalText(text []byte) error {
	number, hasSign := strings.CutSuffix(string(text), "%")
	percent, err := strconv.ParseFloat(number, 64)

	inRange := percent >= 0.01 && percent <= 100
	if err != nil || !inRange || percent < 1 && !hasSign {
		return fmt.Errorf("expected a percentage from 0.01%% to 100%%, found %.40q", text)
	}

	*s = share(percent / 100)

	return nil
}

func (*fault) Scope() steps.Scope { return steps.EachHost }

// Lasts reports whether the step leaves something in force, which a resume must bring back.
func (f *fault) Lasts() bool { return !f.heals() && f.Kill == "" }

// Fault returns what the step makes, but for the hosts of a partition.
func (f *fault) Fault() underlay.Fault {
	return underlay.Fault{Network: f.Network, Loss: float64(f.Loss), Delay: f.Delay, MTU: f.MTU, Kill: f.Kill, Pause: f.Pause, Die: f.Do == doDie}
}

func (f *fault) heals() bool { return f.Heal || f.Do == doHeal }

func (f *fault) Summary() string {
	if f.heals() {
		return "Heal the faults"
	}

	described := f.Fault()
	described.Partition = []scenarios.Host{{Name: f.Partition.String()}}

	return "Fault: " + described.String()
}

// given returns the keys of the faults that the step names.
func (f *fault) given() (onNetwork, others []string) {
	add := func(keys *[]string, key string, isSet bool) {
		if isSet {
			*keys = append(*keys, key)
		}
	}

	add(&onNetwork, "partition", !f.Partition.IsZero())
	add(&onNetwork, "loss", f.Loss > 0)
	add(&onNetwork, "delay", f.Delay > 0)
	add(&onNetwork, "mtu", f.MTU > 0)
	add(&others, "kill", f.Kill != "")
	add(&others, "pause", f.Pause != "")
	add(&others, doDie, f.Do == doDie)
	add(&others, doHeal, f.heals())

	return onNetwork, others
}

func (f *fault) Review(r steps.Review) {
	onNetwork, others := f.given()
	all := slices.Concat(onNetwork, others)
	name := f.Kill + f.Pause

	switch {
	case len(all) == 0:
		r.Errorf("", "fault: expected one of partition, loss, delay, mtu, kill, pause, die and heal, found none")
	case len(all) > 1:
		r.Errorf(all[1], "fault: expected one fault in a step, found %s", strings.Join(all, " and "))
	case f.Network != "" && onNetwork == nil:
		r.Errorf("network", "fault: %s takes no network", all[0])
	case f.Delay > longestDelay:
		r.Errorf("delay", "delay: expected at most %s, found %s", plain.Duration(longestDelay), f.Delay)
	case len(name) > longestName || strings.ContainsAny(name, "/\n\x00"):
		r.Errorf(all[0], "%s: expected the name of a program, without its folder, found %.60q", all[0], name)
	case f.heals():
		everyHost, _ := scenarios.ParseSelector("all") // it is well formed
		r.DefaultHosts(everyHost)
	default:
		r.Select("partition", f.Partition)
		f.reviewHosts(r)
	}
}

func (f *fault) reviewHosts(r steps.Review) {
	for _, host := range r.Hosts() {
		if err := f.checkHost(host); err != nil {
			r.Errorf("", "fault: %v", err)

			return
		}
	}
}

func (f *fault) checkHost(host scenarios.Host) error {
	traits := host.DriverTraits()

	var networks []string

	for _, link := range host.Interfaces {
		if link.Network != "" {
			networks = append(networks, link.Network)
		}
	}

	lacksNetwork := f.Network != "" && !captured.In(f.Network) && networks != nil && !slices.Contains(networks, f.Network)

	switch {
	case traits.Local:
		return fmt.Errorf("%s is the machine that seatrial runs on, which no fault may touch", host.Name)
	case f.Do == doDie && traits.Remote:
		return fmt.Errorf("%s is a host of the %s driver, and only a machine that the lab created may die unannounced", host.Name, host.Driver)
	case lacksNetwork:
		return fmt.Errorf("expected a network of %s (%s), found %q", host.Name, strings.Join(networks, ", "), f.Network)
	default:
		return nil
	}
}

func (f *fault) Run(ctx context.Context, env *steps.Env) error {
	host := env.Hosts[0]

	if f.heals() {
		healed, err := env.Heal(ctx, host)
		fmt.Fprintln(env.Log, "healed", plain.Count(healed, "fault"))

		return err
	}

	wanted := f.Fault()

	if !f.Partition.IsZero() {
		peers, err := f.peersOf(host, env)
		if err != nil {
			return err
		}

		wanted.Partition = peers
	}

	if f.Lasts() {
		return env.Break(ctx, host, wanted)
	}

	// A resume must not kill the process that has taken the place of the first.
	_, err := env.Remember("killed", func() (string, error) { return "", env.Break(ctx, host, wanted) })

	return err
}

// peersOf also has the hosts that are off, since they may come back while the partition lasts.
func (f *fault) peersOf(host *underlay.Host, env *steps.Env) ([]scenarios.Host, error) {
	selected, err := env.Select(f.Partition)
	if err != nil {
		return nil, err
	}

	described := make([]scenarios.Host, len(env.Lab))
	for i, other := range env.Lab {
		described[i] = other.Host
	}

	matched, _ := f.Partition.Match(described, nil) // one with captured values has only those that are on

	var peers []scenarios.Host

	for i, other := range env.Lab {
		if other != host && (slices.Contains(selected, other) || other.Off() && slices.Contains(matched, i)) {
			peers = append(peers, other.Host)
		}
	}

	if peers == nil {
		return nil, errors.New("partition: expected hosts to cut it off from, found only itself")
	}

	return peers, nil
}
