package capture

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	longestListing = 3 * time.Minute
	nodeOrigin     = "its node"
)

// Cluster lists a cluster's nodes.
func Cluster(ctx context.Context, cluster *kube.Cluster) (Source, error) {
	ctx, cancel := context.WithTimeout(ctx, longestListing)
	defer cancel()
	client, err := cluster.Connect(ctx)
	if err != nil {
		return Source{}, err
	}
	defer client.Close()
	config, err := client.Config()
	if err != nil {
		return Source{}, err
	}
	api, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return Source{}, err
	}
	var nodes corev1.NodeList
	if err := api.RESTClient().Get().Resource("nodes").Do(ctx).Into(&nodes); err != nil {
		return Source{}, fmt.Errorf("listing nodes: %w", err)
	}
	return ofNodes(nodes.Items), nil
}

// NodesFile reads what `kubectl get nodes` printed as JSON or YAML.
func NodesFile(path string) (Source, error) { return readWith(parseNodes, path) }

func parseNodes(path, text string) (Source, error) {
	found, err := documents(path, text)
	if err != nil {
		return Source{}, err
	}
	const expected = "expected the output of `kubectl get nodes -o json` or `-o yaml`"
	var nodes []corev1.Node
	for _, doc := range found {
		var list corev1.NodeList
		if err = json.Unmarshal(doc.data, &list); err == nil && list.Kind == "Node" {
			list.Items = make([]corev1.Node, 1)
			err = json.Unmarshal(doc.data, &list.Items[0])
		}
		if err != nil {
			return Source{}, fmt.Errorf("%s: %s: %s", doc.at, expected, misread(err))
		}
		for _, node := range list.Items {
			// The API's own lists name the kind only once.
			if node.Kind != "Node" && list.Kind != "NodeList" {
				return Source{}, fmt.Errorf("%s: %s, found an object of the kind %.40q", doc.at, expected, node.Kind)
			} else if node.Name == "" {
				return Source{}, fmt.Errorf("%s: %s, found a node with no name", doc.at, expected)
			}
			nodes = append(nodes, node)
		}
	}
	if len(nodes) == 0 {
		return Source{}, fmt.Errorf("%s: %s, found no node", path, expected)
	}
	return ofNodes(nodes), nil
}

func ofNodes(nodes []corev1.Node) (source Source) {
	for _, node := range nodes {
		source.machines = append(source.machines, ofNode(node))
	}
	return source
}

func ofNode(node corev1.Node) *machine {
	status := node.Status
	m := &machine{node: true, origin: nodeOrigin, Host: scenarios.Host{Name: node.Name, Roles: nodeRoles(node.Labels)}}
	m.CPUs, m.Memory = int(status.Capacity.Cpu().Value()), installed(status.Capacity.Memory().Value())
	m.OS, m.Labels = systemName(status.NodeInfo.OSImage), node.Labels
	m.setVersion("kernel", status.NodeInfo.KernelVersion)
	m.setVersion("kubernetes", status.NodeInfo.KubeletVersion)
	var images []string
	for _, image := range status.Images {
		images = append(images, image.Names...)
	}
	m.setVersion("contrail", contrailVersion(images))
	for _, taint := range node.Spec.Taints {
		// These tell the node's state at this moment, such as not-ready.
		if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			m.Taints = append(m.Taints, taint.ToString())
		}
	}
	for _, text := range append(node.Spec.PodCIDRs, node.Spec.PodCIDR) {
		if subnet, err := netip.ParsePrefix(text); err == nil {
			m.pods = append(m.pods, subnet)
		}
	}
	// No other annotation is read: they can hold anything.
	calico, _ := netip.ParsePrefix(node.Annotations["projectcalico.org/IPv4Address"])
	for _, given := range status.Addresses {
		address, err := netip.ParseAddr(given.Address)
		switch {
		case given.Type == corev1.NodeHostName:
			m.aliases = append(m.aliases, given.Address)
		case err != nil || given.Type != corev1.NodeInternalIP: // an external address is most often a router's
		case !address.Is4():
			m.remark(furtherAddresses, address.String())
		case address == calico.Addr() && isOnNetwork(calico):
			m.links = append(m.links, link{scenarios.Interface{Address: address}, calico.Masked()})
		default:
			m.links = append(m.links, link{Interface: scenarios.Interface{Address: address}})
		}
	}
	m.remark("a node tells only its own address, and no interfaces, bonds, VLANs, MTUs or routes")
	return m
}

func nodeRoles(labels map[string]string) (roles []string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if role, ok := strings.CutPrefix(key, "node-role.kubernetes.io/"); ok && role != "" {
			roles = append(roles, role)
		} else if (key == "kubernetes.io/role" || key == "role") && labels[key] != "" {
			roles = append(roles, labels[key])
		}
	}
	return roles
}
