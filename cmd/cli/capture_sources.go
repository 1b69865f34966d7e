package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/internal/capture"
	"github.com/seatrial/seatrial/cmd/internal/inventory"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// captureSources is what `seatrial capture` reads.
type captureSources struct {
	catalog runner.Catalog
	secrets *mask.Set

	input                                                      runner.Input
	lab, kubeHosts                                             string
	cluster                                                    scenarios.Kubernetes
	inventories, hypervisors, nodes, grains, earlier, networks []string

	sent    sentFiles
	subnets []scenarios.Network
}

func (s *captureSources) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	s.sent.addFlags(cmd)
	underlayFlag(cmd, &s.input.Underlay, "log in to the hosts of this underlay or scenario `FILE`, or of its lab")
	flags.StringVar(&s.lab, "lab", "", "log in to the hosts of the lab with this `NAME`")
	flags.StringArrayVar(&s.inventories, "inventory", nil, "log in to the hosts of this Ansible inventory `FILE`")
	flags.StringVar(&s.cluster.Kubeconfig, "kubeconfig", "", "list the nodes of the cluster in this `FILE`")
	flags.StringVar(&s.cluster.Context, "context", "", "the `NAME` of the kubeconfig's context")
	flags.StringVar(&s.kubeHosts, "kube-hosts", "", "read the kubeconfig on these `HOSTS`, and reach the cluster through them")
	flags.StringArrayVar(&s.hypervisors, "libvirt", nil, "list the VMs of the hypervisor at this `URI`")
	flags.StringArrayVar(&s.nodes, "nodes", nil, "read a `FILE` of kubectl get nodes -o json, or -o yaml")
	flags.StringArrayVar(&s.grains, "grains", nil, "read a `FILE` of salt '*' grains.items --out json")
	flags.StringArrayVar(&s.earlier, "from", nil, "read an earlier capture `FILE`, to shrink, anonymize or add to it")
	flags.StringSliceVar(&s.networks, "network", nil, "a subnet of the site, as `[NAME=]CIDR`; nodes and grains tell none")
	flags.StringArrayVar(&s.input.Vars, "var", nil, "give the underlay's templates a value, as `K=V`")
	flags.StringArrayVar(&s.input.VarFiles, "vars", nil, "give the underlay's templates the values of a YAML or JSON `FILE`")
	cmd.MarkFlagsMutuallyExclusive("underlay", "lab")
}

func (s *captureSources) files() []string {
	return slices.Concat([]string{s.input.Underlay, s.cluster.Kubeconfig}, s.input.VarFiles, s.inventories, s.nodes, s.grains, s.earlier, s.sent.Paths)
}

// read returns the sources with the most exact first. It reads all files before it asks any host.
func (s *captureSources) read(ctx context.Context, cmd *cobra.Command) ([]capture.Source, error) {
	if err := s.sent.read(ctx, cmd); err != nil {
		return nil, err
	}

	hasOthers := s.lab+s.input.Underlay+s.cluster.Kubeconfig != "" || len(slices.Concat(s.inventories, s.hypervisors, s.nodes, s.grains, s.earlier)) > 0
	if !hasOthers && len(s.sent.found.Used) == 0 {
		if len(s.sent.Paths) > 0 {
			return nil, errors.New("no file was understood, so nothing is written")
		}

		return nil, errors.New("expected a source: a file, folder or archive, --underlay, --lab, --inventory, --kubeconfig, --libvirt, --nodes, --grains or --from")
	}
	grains, grainsErr := readEach(s.grains, capture.GrainsFile)
	nodes, nodesErr := readEach(s.nodes, capture.NodesFile)
	inventories, inventoriesErr := readEach(s.inventories, inventory.Read)
	earlier, earlierErr := readEach(s.earlier, func(file string) (capture.Source, error) {
		// SSH hosts get no defaults, so what was not known stays so.
		loaded, err := loadShape(file, scenarios.Options{Driver: "ssh", Drivers: underlay.Specs(s.catalog.Drivers), Secrets: s.secrets})
		if err != nil {
			return capture.Source{}, errors.New(s.secrets.String(err.Error()))
		}

		source := capture.Earlier(loaded)
		source.OfSandbox, err = isOfSandbox(file)

		return source, err
	})
	store, storeErr := labStore(s.catalog)
	if err := errors.Join(s.readNetworks(), grainsErr, nodesErr, inventoriesErr, earlierErr, storeErr); err != nil {
		return nil, err
	}
	labs, err := s.openLabs(ctx, cmd, store, inventories)
	var hosts []*underlay.Host
	for _, lab := range labs {
		defer lab.Close()
		hosts = append(hosts, lab.Hosts...)
		for _, host := range lab.Hosts {
			for _, secret := range host.Secrets() {
				s.secrets.Add(secret)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	cluster, err := s.readCluster(ctx, hosts)
	if err != nil {
		return nil, err
	}
	knownHosts := filepath.Join(store.Home, "known_hosts", "capture")
	hypervisors, err := readEach(s.hypervisors, func(uri string) (capture.Source, error) {
		if err := os.MkdirAll(filepath.Dir(knownHosts), 0o700); err != nil {
			return capture.Source{}, err
		}
		return capture.Hypervisor(ctx, s.catalog.Drivers["libvirt"], uri, knownHosts)
	})
	if err != nil {
		return nil, err
	}
	var logins []capture.Source
	for _, lab := range labs {
		logins = append(logins, capture.Hosts(ctx, lab.Hosts, lab.State().Networks))
	}
	for _, listed := range inventories {
		unusable := capture.Source{Local: listed.Local}
		for _, host := range listed.Unusable {
			unusable.Silent = append(unusable.Silent, capture.Silence(host))
		}
		logins = append(logins, unusable)
	}
	return slices.Concat(logins, s.sent.found.Exact, grains, hypervisors, cluster, nodes, s.sent.found.Rough, earlier), nil
}

func readEach[T any](names []string, read func(string) (T, error)) ([]T, error) {
	all, errs := make([]T, len(names)), make([]error, len(names))
	for i, name := range names {
		all[i], errs[i] = read(name)
	}
	return all, errors.Join(errs...)
}

func (s *captureSources) readNetworks() error {
	for _, given := range s.networks {
		name, text, named := strings.Cut(given, "=")
		if !named {
			name, text = "", name
		}
		cidr, err := netip.ParsePrefix(text)
		if err != nil || !cidr.Addr().Is4() || cidr.Bits() > 30 {
			return fmt.Errorf("--network: expected an IPv4 subnet of /30 or larger, such as admin=192.0.2.0/24, found %q", given)
		}
		if slices.ContainsFunc(s.subnets, func(other scenarios.Network) bool { return other.CIDR.Overlaps(cidr) }) {
			return fmt.Errorf("--network: %s overlaps another", cidr)
		}
		s.subnets = append(s.subnets, scenarios.Network{Name: name, CIDR: cidr.Masked()})
	}
	return nil
}

// openLabs returns the hosts to log in to. The caller closes the labs, also after an error.
func (s *captureSources) openLabs(ctx context.Context, cmd *cobra.Command, store underlay.Store, inventories []inventory.Inventory) (labs []*underlay.Lab, err error) {
	var running []scenarios.Underlay
	name := s.lab
	if file := s.input.Underlay; file != "" {
		plan := s.catalog.Prepare(runner.Input{Files: []string{file}, Vars: s.input.Vars, VarFiles: s.input.VarFiles}, runner.ToShow)
		if s.secrets = plan.Secrets; plan.Problems.Err() != nil {
			return nil, tell(cmd, plan)
		} else if plan.Scenario.Underlay == nil {
			return nil, fmt.Errorf("%s: expected an underlay, found no hosts", file)
		}
		if own := plan.Scenario.Kubernetes; own != nil && s.cluster.Kubeconfig+s.kubeHosts == "" {
			if s.cluster.Context != "" {
				own.Context = s.cluster.Context
			}
			s.cluster = *own
		}
		if given := *plan.Scenario.Underlay; s.isLab(&given) {
			name = file
		} else {
			running, _ = append(running, given), tell(cmd, plan) // an unset password is worth a warning
		}
	}
	if name != "" {
		lab, err := store.Open(name, underlay.Visit)
		if errors.Is(err, underlay.ErrNoLab) && s.lab == "" {
			return nil, labError{fmt.Errorf("%s has hosts that a lab creates, and no lab of it is up", name)}
		} else if err != nil {
			return nil, err
		}
		labs = append(labs, lab)
		if err := lab.Attach(ctx); err != nil {
			return labs, labError{err}
		}
	}
	for _, listed := range inventories {
		running = append(running, listed.Underlay)
	}
	for _, given := range running {
		lab, err := store.Probe(given)
		if lab != nil {
			labs = append(labs, lab)
		}
		if err != nil {
			return labs, err
		}
	}
	return labs, nil
}

// isLab reports whether some hosts exist only in a lab. It makes metal plain SSH hosts, so that no BMC or lease is touched.
func (s *captureSources) isLab(given *scenarios.Underlay) (created bool) {
	for i := range given.Hosts {
		host := &given.Hosts[i]
		if traits := host.DriverTraits(); traits.Physical && traits.Remote {
			host.Driver = "ssh"
			host.Setup = nil
		} else if _, creates := s.catalog.Drivers[host.Driver].(underlay.Creator); creates {
			created = true
		}
	}
	return created
}

func (s *captureSources) readCluster(ctx context.Context, hosts []*underlay.Host) (_ []capture.Source, err error) {
	if s.kubeHosts != "" {
		if s.cluster.Hosts, err = scenarios.ParseSelector(s.kubeHosts); err != nil {
			return nil, fmt.Errorf("--kube-hosts: %w", err)
		}
		s.cluster.Sudo = true // only root may read kubeadm's
	}
	cluster := &kube.Cluster{
		Kubeconfig: s.cluster.Kubeconfig, Context: s.cluster.Context, Sudo: s.cluster.Sudo, Unreachable: underlay.IsUnreachable, Mask: s.secrets.Add,
	}
	switch {
	case !s.cluster.Hosts.IsZero():
		specs := make([]scenarios.Host, len(hosts))
		for i, host := range hosts {
			specs[i] = host.Host
		}
		indexes, err := s.cluster.Hosts.Match(specs, nil)
		if err != nil {
			return nil, fmt.Errorf("the hosts of the kubeconfig: %w", err)
		}
		var gateways []kube.Gateway
		for _, i := range indexes {
			gateways = append(gateways, kube.Gateway{Name: hosts[i].Name, Host: capture.Gateway{Host: hosts[i]}})
		}
		cluster.Gateways = func() ([]kube.Gateway, error) { return gateways, nil }
	case s.cluster.Kubeconfig == "" && s.cluster.Context != "":
		return nil, errors.New("--context needs --kubeconfig or --kube-hosts")
	case s.cluster.Kubeconfig == "":
		return nil, nil
	}
	source, err := capture.Cluster(ctx, cluster)
	if err == nil {
		return []capture.Source{source}, nil
	}
	masked := errors.New(s.secrets.String(err.Error()))
	if wait.IsFinal(err) { // the kubeconfig is at fault
		return nil, masked
	}
	return nil, labError{masked}
}
