package access

import (
	"context"
	"errors"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

var errNoCluster = errors.New(`the scenario has no kubernetes section, such as kubernetes: {hosts: "role:control"}, ` +
	"so KUBECONFIG leads to no cluster; for one outside the lab, set KUBECONFIG yourself")

// serveKubernetes writes a kubeconfig also where there is no cluster, or
// a tool would fall back on the user's own, which may be production.
func (g *gateway) serveKubernetes() error {
	listener, err := g.listen()
	if err != nil {
		return err
	}

	admit := func() error { return context.Cause(g.unrivalled) }

	proxy, err := kube.NewProxy(g.connectCluster, admit, g.explain)
	if err != nil {
		return err
	}

	kubeconfig, err := proxy.Kubeconfig(g.lab.State().Name, listener.Addr().String())
	if err != nil {
		return err
	}

	g.serving.Go(func() { proxy.Serve(g.open, listener) })

	return g.write(kubeconfigFile, kubeconfig)
}

// connectCluster is called at the first request, so the cluster may be one that the script itself has deployed.
func (g *gateway) connectCluster(ctx context.Context) (*kube.Client, error) {
	settings := g.spec.Cluster
	if settings == nil {
		return nil, errNoCluster
	}

	cluster := &kube.Cluster{
		Kubeconfig: settings.Kubeconfig, Context: settings.Context, Sudo: settings.Sudo,
		Unreachable: underlay.IsUnreachable, Mask: g.secrets.Add,
	}

	if !settings.isLocal() {
		cluster.Gateways = func() ([]kube.Gateway, error) { return g.kubeconfigHolders(ctx) }
	}

	return cluster.Connect(ctx)
}

func (g *gateway) kubeconfigHolders(ctx context.Context) ([]kube.Gateway, error) {
	selector, err := g.spec.Cluster.hosts()
	if err != nil {
		return nil, err
	}

	hosts, err := g.hosts(ctx)
	if err != nil {
		return nil, err
	}

	specs := make([]scenarios.Host, len(hosts))
	for i, host := range hosts {
		specs[i] = host.Host
	}

	indexes, err := selector.Match(specs, nil)

	var holders []kube.Gateway

	for _, index := range indexes {
		if host := hosts[index]; !host.Off() {
			holders = append(holders, kube.Gateway{Name: host.Name, Host: host})
		}
	}

	return holders, err
}
