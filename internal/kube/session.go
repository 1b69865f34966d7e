package kube

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
)

// Session is a client with client-go's typed API, for a step that paces its own requests.
type Session struct {
	*Client
	API kubernetes.Interface

	cluster *Cluster
}

// Open connects through the first gateway at which the API answers.
func (c *Cluster) Open(ctx context.Context) (*Session, error) {
	client, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}

	api, err := client.clientset()
	if err != nil {
		client.Close()

		return nil, err
	}

	return &Session{Client: client, API: api, cluster: c}, nil
}

// Abandon closes the session, so that the next one tries the other gateways first. It does nothing for nil.
func (s *Session) Abandon() {
	if s != nil {
		s.cluster.Abandon(s.Client)
	}
}

// NodesOf returns the node of each host that has one, and for the others why they have none.
func (s *Session) NodesOf(ctx context.Context, hosts []string) (nodes map[string]*corev1.Node, missing map[string]string, err error) {
	targets, err := s.cluster.targets(ctx, s.API, hosts)
	if err != nil {
		return nil, nil, err
	}

	nodes = map[string]*corev1.Node{}
	missing = map[string]string{}

	for _, target := range targets {
		if target.node == nil {
			missing[target.Name] = target.missing
		} else {
			nodes[target.Name] = target.node
		}
	}

	return nodes, missing, nil
}

// WhyNotReady says in one line what a pod's status, its events and its node tell of it.
func (s *Session) WhyNotReady(ctx context.Context, pod *corev1.Pod) string {
	var verdict Verdict

	verdict.block("pod", pod, podTrouble(pod))

	return strings.TrimSpace(Explain(ctx, s.Client, verdict))
}
