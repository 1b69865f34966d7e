package traffic

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	defaultImage = "busybox:1.36"
	defaultPort  = 8080

	byPing = "by ping between pods"
)

var wayOf = map[string]string{viaPod: "by pod address", viaService: "by Service", viaNodePort: "by NodePort", viaDNS: "by DNS name"}

// podSite sends requests and pings from probe pods.
type podSite struct {
	config  *traffic
	cluster *kube.Cluster
	warn    func(message string)
	// labels mark all that this site makes.
	labels map[string]string

	pairs   []pair
	sampled bool
	// sources and targets are by host. They share a pod where one can serve as both.
	sources, targets map[string]*probePod
	all              []*probePod

	// mu guards all below, and what the probe pods learn from the cluster.
	mu      sync.Mutex
	session *kube.Session
	// made is set once the cluster may hold something of ours.
	made bool
	// withoutNetRaw is set once the cluster has refused a pod that asks for it.
	withoutNetRaw bool
}

// probePod is a pod that is wanted on a host, with its Service if it is a target.
type probePod struct {
	host, name, namespace string
	labels                map[string]string
	isTarget              bool
	// isOff reports whether the scenario has powered the host off, as it may under a monitor.
	isOff func() bool

	node    *corev1.Node
	pod     *corev1.Pod
	service *corev1.Service
	madeAt  time.Time
	// hasRun is set once the pod was seen running.
	hasRun bool
}

func (t *traffic) via() []string {
	switch {
	case len(t.Via) > 0:
		return union(t.Via)
	case t.blocked():
		return []string{viaPod}
	default:
		return []string{viaPod, viaService}
	}
}

func (t *traffic) port() int { return cmp.Or(t.Port, defaultPort) }

// pings reports whether pods also ping each other. TCP would fit its segments to a path that is too narrow.
func (t *traffic) pings() bool { return t.fullSize() && slices.Contains(t.via(), viaPod) }

func newPodSite(config *traffic, env *steps.Env, cluster *kube.Cluster, targets []*underlay.Host) *podSite {
	id := strings.ToLower(rand.Text()[:8])

	s := &podSite{
		config: config, cluster: cluster, warn: env.Warn,
		labels:  map[string]string{checkLabel: id, runLabel: strconv.FormatInt(env.Began.UnixMicro(), 36), processLabel: process},
		sources: map[string]*probePod{}, targets: map[string]*probePod{},
	}

	want := func(host *underlay.Host, namespace string, labels map[string]string) *probePod {
		name := fmt.Sprintf("seatrial-probe-%s-%d", id, len(s.all)+1)
		s.all = append(s.all, &probePod{host: host.Name, isOff: host.Off, name: name, namespace: namespace, labels: labels})

		return s.all[len(s.all)-1]
	}

	namespace := cmp.Or(config.Namespace, "default")
	for _, host := range env.Hosts {
		s.sources[host.Name] = want(host, namespace, config.Labels)
	}

	toNamespace := cmp.Or(config.ToNamespace, namespace)

	toLabels := config.ToLabels
	if toLabels == nil {
		toLabels = config.Labels
	}

	// Where the two sides differ, or there is one host, a host has a pod for each side.
	isOneHost := len(union(names(env.Hosts), names(targets))) == 1
	apart := isOneHost || toNamespace != namespace || !maps.Equal(toLabels, config.Labels)

	for _, host := range targets {
		target := s.sources[host.Name]
		if target == nil || apart {
			target = want(host, toNamespace, toLabels)
		}

		target.isTarget = true
		s.targets[host.Name] = target
	}

	s.pairs, s.sampled = choosePairs(names(env.Hosts), names(targets), apart)

	return s
}

func (s *podSite) probes(ctx context.Context) ([]probe, bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	live := slices.DeleteFunc(slices.Clone(s.all), func(wanted *probePod) bool { return wanted.isOff() })

	if err := s.ensure(ctx, live); err != nil {
		return nil, false, err
	}

	ends := map[*probePod]*end{}
	for _, wanted := range live {
		ends[wanted] = s.podEnd(wanted)
	}

	pairs := slices.DeleteFunc(slices.Clone(s.pairs), func(p pair) bool {
		return ends[s.sources[p.from]] == nil || ends[s.targets[p.to]] == nil
	})
	if len(pairs) == 0 {
		return nil, false, errNoPair
	}

	var probes []probe

	for _, via := range s.config.via() {
		for _, p := range pairs {
			next := probe{way: wayOf[via], from: ends[s.sources[p.from]], to: ends[s.targets[p.to]]}
			next.address, next.port = s.targets[p.to].address(via, s.config.port())

			if s.config.fullSize() {
				next.size = sizeOfLink
			}

			probes = append(probes, next)
		}
	}

	if !s.config.pings() {
		return probes, s.sampled, nil
	}

	for _, p := range pairs {
		target := s.targets[p.to]

		probes = append(probes, probe{
			way: byPing, from: ends[s.sources[p.from]], to: ends[target],
			address: target.pod.Status.PodIP, size: cmp.Or(s.config.Size, sizeOfLink),
		})
	}

	return probes, s.sampled, nil
}

func (s *podSite) podEnd(wanted *probePod) *end {
	session := s.session
	pod := wanted.pod

	run := func(ctx context.Context, script string, stdout, stderr io.Writer) (int, error) {
		return session.Exec(ctx, pod, container, []string{"sh", "-c", script}, stdout, stderr)
	}

	return &end{host: wanted.host, pod: wanted.name, port: s.config.port(), run: run}
}

func (p *probePod) address(via string, port int) (string, int) {
	switch via {
	case viaService:
		return p.service.Spec.ClusterIP, port
	case viaNodePort:
		return nodeAddress(p.node, p.pod), int(p.service.Spec.Ports[0].NodePort)
	case viaDNS:
		// The pod's search path supplies the cluster's domain.
		return p.name + "." + p.namespace + ".svc", port
	default:
		return p.pod.Status.PodIP, port
	}
}

func nodeAddress(node *corev1.Node, pod *corev1.Pod) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}

	return pod.Status.HostIP
}
