// Package traffic holds the check that sends packets between hosts, or between pods on them.
package traffic

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

const (
	betweenHosts = "hosts"
	betweenPods  = "pods"

	expectBlocked = "blocked"

	viaPod      = "pod"
	viaService  = "service"
	viaNodePort = "nodeport"
	viaDNS      = "dns"

	// warmUp bounds the wait for new Services to work, ahead of a monitor's first try.
	warmUp = 20 * time.Second
)

// Kinds returns traffic.
func Kinds() []steps.Kind { return []steps.Kind{kind} }

var kind = steps.Kind{
	Key:       "traffic",
	Sentences: sentences,
	Check:     true,
	Doc: `Waits until each of the step's hosts, or a probe pod on each, reaches every other.

Packets have the network's full MTU, and must arrive whole. A failure names the
pattern and the pairs, and the report draws them as a grid. A probe that could not
run is a failure, also with ` + "`expect: blocked`" + `. Above 30 hosts, it tries a set
of pairs in which every host sends and receives.

A host needs ping, perl or busybox. Probe pods need a busybox image, and are removed
when the check ends. [Traffic](traffic.md) has the rules in full.`,
	Example: `- traffic: {between: hosts, network: data}
  hosts: all
- traffic: {between: pods, via: [pod, service, dns], image: "localhost/busybox:1"}
  hosts: "role:compute"
- traffic: {between: pods, namespace: guests, to_namespace: shop, expect: blocked}
  hosts: "role:compute"`,
	New: func() steps.Action { return &traffic{Between: betweenHosts, MTU: true, ReplyTimeout: 2 * time.Second} },
}

var sentences = []steps.Sentence{
	{Text: `the hosts "{hosts}" reach each other`, With: map[string]string{"traffic.between": betweenHosts}},
	{Text: `the hosts "{hosts}" reach each other on network "{traffic.network}"`},
	{Text: `the hosts "{hosts}" reach "{traffic.to}"`},
	{Text: `the hosts "{hosts}" do not reach "{traffic.to}"`, With: map[string]string{"traffic.expect": expectBlocked}},
	{Text: `pods on "{hosts}" reach each other`, With: map[string]string{"traffic.between": betweenPods}},
	{Text: `pods of image "{traffic.image}" on "{hosts}" reach each other`, With: map[string]string{"traffic.between": betweenPods}},
	{
		Text: `pods on "{hosts}" in namespace "{traffic.namespace}" do not reach namespace "{traffic.to_namespace}"`,
		With: map[string]string{"traffic.between": betweenPods, "traffic.expect": expectBlocked},
	},
}

type traffic struct {
	Between      string             `yaml:"between" short:"true" enum:"hosts,pods" doc:"What sends and receives: the hosts themselves (the default), or a probe pod on each."`
	To           scenarios.Selector `yaml:"to" doc:"The hosts to reach. Default: the step's own."`
	Expect       string             `yaml:"expect" enum:"reachable,blocked" doc:"With blocked, no pair may get through (reachable)."`
	MTU          bool               `yaml:"mtu" doc:"Send packets of the full MTU (true). With false they are small."`
	Size         int                `yaml:"size" min:"68" max:"65535" doc:"The size of a full packet in bytes, with its IP header. Default: the network's MTU, or that of a pod's link."`
	ReplyTimeout time.Duration      `yaml:"reply_timeout" min:"1" doc:"How long one packet or connection may go unanswered, rounded up to seconds (2s)."`

	Network string `yaml:"network" doc:"For hosts: the network whose addresses are tried. Default: each that the two hosts share."`
	Sudo    bool   `yaml:"sudo" doc:"For hosts: probe as root, which a host without a ping program needs."`

	Via         []string          `yaml:"via" enum:"pod,service,nodeport,dns" doc:"For pods: how the other pod is addressed. Default: pod and service; with expect: blocked, pod."`
	Image       string            `yaml:"image" doc:"For pods: an image of busybox 1.30 or later (busybox:1.36). It is pulled only if a node lacks it."`
	Port        int               `yaml:"port" min:"1" max:"65535" doc:"For pods: the TCP port that they serve (8080)."`
	Namespace   string            `yaml:"namespace" doc:"For pods: their namespace, which must exist (default)."`
	Labels      map[string]string `yaml:"labels" doc:"For pods: their labels, for policies to select."`
	ToNamespace string            `yaml:"to_namespace" doc:"For pods: the namespace of those that receive. Default: namespace."`
	ToLabels    map[string]string `yaml:"to_labels" doc:"For pods: the labels of those that receive. Default: labels."`
}

func (*traffic) Scope() steps.Scope { return steps.AllHosts }

func (t *traffic) blocked() bool { return t.Expect == expectBlocked }

// fullSize reports whether packets are large. A block must hold for small ones.
func (t *traffic) fullSize() bool { return t.MTU && !t.blocked() }

func (t *traffic) Review(r steps.Review) {
	r.Select("traffic.to", t.To)

	if t.Size > 0 && !t.fullSize() {
		r.Errorf("traffic.size", "size has no effect with mtu: false or expect: blocked, which send small packets")
	}

	if t.Between == betweenPods {
		t.reviewPods(r)
	} else {
		t.reviewHosts(r)
	}
}

func (t *traffic) reviewHosts(r steps.Review) {
	forPods := []struct {
		key   string
		given bool
	}{
		{"via", t.Via != nil}, {"image", t.Image != ""}, {"port", t.Port != 0},
		{"namespace", t.Namespace != ""}, {"labels", t.Labels != nil},
		{"to_namespace", t.ToNamespace != ""}, {"to_labels", t.ToLabels != nil},
	}

	for _, option := range forPods {
		if option.given {
			r.Errorf("traffic."+option.key, "%s is for between: pods, and this traffic is between hosts", option.key)
		}
	}

	// With `to`, the step's hosts only send, and may do so through a router.
	if t.Network == "" || captured.In(t.Network) || !t.To.IsZero() {
		return
	}

	if err := checkOnNetwork(r.Hosts(), t.Network); err != nil {
		r.Errorf("traffic.network", "%v", err)
	}
}

func (t *traffic) reviewPods(r steps.Review) {
	r.NeedCluster()
	kubestep.ReviewNamespace(r, "traffic.namespace", t.Namespace)
	kubestep.ReviewNamespace(r, "traffic.to_namespace", t.ToNamespace)
	reviewLabels(r, "traffic.labels", t.Labels)
	reviewLabels(r, "traffic.to_labels", t.ToLabels)

	if t.Network != "" {
		r.Errorf("traffic.network", "network is for between: hosts; pods use the cluster's own")
	}

	if t.Sudo {
		r.Errorf("traffic.sudo", "sudo is for between: hosts")
	}

	if t.Size > 0 && !slices.Contains(t.via(), viaPod) {
		r.Errorf("traffic.size", "size is for packets to a pod's own address; add pod to via")
	}
}

func reviewLabels(r steps.Review, key string, given labels.Set) {
	if _, err := labels.ValidatedSelectorFromSet(given); err != nil && !captured.In(given.String()) {
		r.Errorf(key, "no pod can have these labels: %v", err)
	}
}

func (t *traffic) Summary() string {
	summary := "Send traffic between " + t.Between
	if t.blocked() {
		summary = "See that traffic is blocked between " + t.Between
	}

	if !t.To.IsZero() {
		summary += ", to " + t.To.String()
	}

	if t.Network != "" {
		summary += " on " + t.Network
	}

	return summary
}

func (t *traffic) Run(ctx context.Context, env *steps.Env) error {
	return t.withSite(env, func(site site) error {
		defer site.release()

		return check{traffic: t, site: site}.Run(ctx, env)
	})
}

// Prepare is for a monitor, which looks many times. It makes the probe pods once, and release removes them.
func (t *traffic) Prepare(ctx context.Context, env *steps.Env) (ready steps.Action, release func(), err error) {
	if t.Between == betweenHosts {
		return t, func() {}, nil
	}

	var prepared check

	err = t.withSite(env, func(site site) error {
		prepared = check{traffic: t, site: site}

		return prepared.warm(ctx)
	})
	if err == nil {
		return prepared, prepared.site.release, nil
	}

	if prepared.site != nil {
		prepared.site.release()
	}

	return nil, nil, err
}

func (t *traffic) withSite(env *steps.Env, work func(site) error) error {
	targets := env.Hosts

	if !t.To.IsZero() {
		selected, err := env.Select(t.To)
		if err != nil {
			return err
		}

		targets = selected
	}

	if t.Between == betweenHosts {
		site, err := newHostSite(t, env, targets)
		if err != nil {
			return err
		}

		return work(site)
	}

	if len(targets) == 0 {
		return errNoPair
	}

	return kubestep.WithCluster(env, func(cluster *kube.Cluster) error {
		return work(newPodSite(t, env, cluster, targets))
	})
}
