// Package kubestep holds what the kinds of step that use the cluster have in common.
package kubestep

import (
	"cmp"
	"errors"
	"strings"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// WithCluster hands the scenario's cluster to a step.
// If work fails and no host that holds the kubeconfig ever answered, the lab
// is at fault, and the error is an [underlay.UnreachableError].
func WithCluster(env *steps.Env, work func(*kube.Cluster) error) error {
	settings := env.Kubernetes
	if settings == nil {
		return errors.New("the scenario has no kubernetes section to say how the cluster is reached")
	}
	cluster := &kube.Cluster{
		Kubeconfig: settings.Kubeconfig, Context: settings.Context, Sudo: settings.Sudo,
		Unreachable: underlay.IsUnreachable,
		Lab:         func() []kube.Machine { return machines(env.Lab) },
		Mask:        env.Mask, Waiting: env.Waiting, Warn: env.Warn, Once: env.Once,
	}
	if settings.Hosts.IsZero() {
		return work(cluster)
	}
	cluster.Gateways = func() ([]kube.Gateway, error) {
		hosts, err := env.Select(settings.Hosts)
		gateways := make([]kube.Gateway, len(hosts))
		for i, host := range hosts {
			gateways[i] = kube.Gateway{Name: host.Name, Host: host}
		}
		return gateways, err
	}
	names, err := HostNames(env, settings.Hosts)
	if err != nil {
		return err
	}
	if err = work(cluster); err != nil && !cluster.Reached() {
		return &underlay.UnreachableError{Host: cmp.Or(strings.Join(names, ", "), settings.Hosts.String()), Err: err}
	}
	return err
}

func machines(lab []*underlay.Host) []kube.Machine {
	machines := make([]kube.Machine, len(lab))
	for i, host := range lab {
		machine := kube.Machine{Name: host.Name, Off: host.Off(), EndedBoots: host.EndedBoots()}
		if host.Address != "" {
			machine.Addresses = append(machine.Addresses, host.Address)
		}
		for _, link := range host.Interfaces {
			if link.Address.IsValid() {
				machine.Addresses = append(machine.Addresses, link.Address.String())
			}
		}
		machines[i] = machine
	}
	return machines
}
