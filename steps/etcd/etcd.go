// Package etcd is the etcd step: it waits for a cluster's health, and adds and removes members.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// Kinds returns etcd.
func Kinds() []steps.Kind {
	return []steps.Kind{{
		Key: "etcd", Check: true, Sentences: etcdSentences,
		Doc: `Waits until an etcd cluster is healthy, or adds or removes a member.

The step asks its endpoints for the member list, and then each member itself. A member
is healthy when it has a leader and serves a read that needs quorum. The cluster is
healthy when all members are, they agree on the leader, and no alarm is raised. A member
whose host the scenario powered off is excused while the rest have quorum.

Health is judged from each of the step's hosts. A change is made once, from the first
host that reaches the cluster, and is never sent to the member that it is about. A change
that is already made passes. One that would leave too few healthy members for quorum is
refused, except for a cluster's second member, which cannot be added otherwise. What etcd
itself refuses for a while, after a start or an election, is tried again.

A member is given by its name, ID or peer URL, or as a host of the lab. A host is the member
with its full name, else its short name, else one of its addresses.

Connections go through the host's SSH server, which must allow TCP forwarding. The step
speaks etcd's v3 gRPC API. Where etcd's authentication is on, the user is the common name
of ` + "`cert`" + `; passwords are not supported. [Day 2](day2.md) shows a member replaced.`,
		Example: `- etcd: {members: 3}
  hosts: "role:control"
- etcd:
    add: ctl04
    capture: INITIAL_CLUSTER
    ca: /etc/kubernetes/pki/etcd/ca.crt
    cert: /etc/kubernetes/pki/etcd/peer.crt
    key: /etc/kubernetes/pki/etcd/peer.key
    sudo: true
  hosts: "role:control"
- etcd: {remove: ctl01, endpoints: "http://127.0.0.1:4001"}
  hosts: "role:control"`,
		New: func() steps.Action {
			return &step{Health: "all", RequestTimeout: 5 * time.Second, refuseAfter: 10 * time.Second}
		},
	}}
}

type step struct {
	Endpoints []string `yaml:"endpoints" short:"true" doc:"Client URLs, as the host sees them. Default: port 2379 on the host's loopback and on its address, over TLS if ca or cert is given."`

	Health  string `yaml:"health" enum:"all,quorum" doc:"Which members must be healthy: all (the default), or enough for quorum."`
	Members int    `yaml:"members" min:"1" doc:"The exact length of the member list. With add or remove, a change that would give another length is refused."`
	Leader  string `yaml:"leader" doc:"The member that must be the leader."`

	Add     string `yaml:"add" doc:"The name of a member to add. Start its etcd after this step."`
	PeerURL string `yaml:"peer_url" doc:"The new member's peer URL. Default: the address of the host that add names, with the scheme and port of the other members."`
	Remove  string `yaml:"remove" doc:"The member to remove."`
	Capture string `yaml:"capture" doc:"Keep the leader's name under this name; with add or remove, the members as etcd's --initial-cluster takes them."`

	CA             string        `yaml:"ca" doc:"The authority's certificate, as a file on the host."`
	Cert           string        `yaml:"cert" doc:"The client's certificate, as a file on the host."`
	Key            string        `yaml:"key" doc:"The client's key, as a file on the host; it is masked. Default: the file of cert."`
	ServerName     string        `yaml:"server_name" doc:"The name that the members' certificates must hold, in place of the one in each URL."`
	Sudo           bool          `yaml:"sudo" doc:"Read the three files as root."`
	RequestTimeout time.Duration `yaml:"request_timeout" min:"1" doc:"How long a member may take to answer (5s)."`

	// refuseAfter is how long a change must look unsafe, since a member may just be starting.
	refuseAfter time.Duration
}

func (s *step) changes() bool { return s.Add != "" || s.Remove != "" }

func (s *step) Scope() steps.Scope {
	if s.changes() {
		return steps.AllHosts
	}
	return steps.EachHost
}

func (s *step) Summary() string {
	switch {
	case s.Add != "":
		return "Add the etcd member " + s.Add
	case s.Remove != "":
		return "Remove the etcd member " + s.Remove
	case s.Members > 0:
		return "Wait for etcd to be healthy with " + plain.Count(s.Members, "member")
	}
	return "Wait for etcd to be healthy"
}

func (s *step) Review(r steps.Review) {
	for _, endpoint := range s.Endpoints {
		if _, err := parseURL(endpoint); err != nil && !captured.In(endpoint) {
			r.Errorf("etcd.endpoints", "%v", err)
		}
	}
	if _, err := parseURL(s.PeerURL); err != nil && s.PeerURL != "" && !captured.In(s.PeerURL) {
		r.Errorf("etcd.peer_url", "%v", err)
	}
	if strings.ContainsAny(s.Add, ",= \n") {
		r.Errorf("etcd.add", "expected the name of one member, found %q", s.Add)
	}
	if strings.ContainsAny(s.Remove, ", \n") {
		r.Errorf("etcd.remove", "expected one member, found %q", s.Remove)
	}
	if s.Add != "" && s.Remove != "" {
		r.Errorf("etcd.remove", "add and remove need a step each, with the new member started in between")
	}
	if s.PeerURL != "" && s.Add == "" {
		r.Errorf("etcd.peer_url", "peer_url needs add")
	}
	if s.changes() && (s.Leader != "" || s.Health != "all") {
		r.Errorf("etcd", "leader and health belong to a step without add or remove")
	}
	if s.Key != "" && s.Cert == "" {
		r.Errorf("etcd.key", "key needs cert")
	}
	if s.Capture != "" {
		r.Captures("etcd.capture", s.Capture)
	}
}

func (s *step) Run(ctx context.Context, env *steps.Env) error {
	t := &try{step: s, env: env}
	goal, round := "expected etcd to be healthy", t.judgeHealth
	switch {
	case s.Add != "":
		goal, round = "cannot add the etcd member "+s.Add, t.add
	case s.Remove != "":
		goal, round = "cannot remove the etcd member "+s.Remove, t.remove
	}
	var logged string
	err := wait.Until(ctx, 500*time.Millisecond, func() error {
		found, err := t.look(ctx)
		if err == nil {
			err = round(ctx, found)
		}
		if err != nil && !wait.Ended(ctx) && err.Error() != logged {
			logged = err.Error()
			fmt.Fprintln(env.Log, logged)
			env.Waiting(plain.Line(logged, 200))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", goal, err)
	}
	return nil
}

// try is the state of one Run.
type try struct {
	*step
	env *steps.Env
	// sent is set once a change has been asked for, whatever the answer.
	sent bool
	// unsafeSince is zero while the change looks safe.
	unsafeSince time.Time
	// answered is the host that last reached the cluster, which is asked first.
	answered *client
}

// look surveys the cluster from the first host that reaches it.
func (t *try) look(ctx context.Context) (*survey, error) {
	if t.answered != nil {
		if found, err := t.surveyFrom(ctx, t.answered); err == nil || wait.Ended(ctx) {
			return found, err
		}
		t.answered = nil // its TLS files may have changed too
	}
	// The host that is being removed may be dead.
	hosts := slices.Clone(t.env.Hosts)
	if at := slices.IndexFunc(hosts, func(host *underlay.Host) bool { return host.Name == t.Remove }); at >= 0 {
		hosts = append(slices.Delete(hosts, at, at+1), t.env.Hosts[at])
	}
	var lost, failed []error
	for _, host := range hosts {
		c, err := t.newClient(ctx, host, t.env.Mask)
		if err == nil {
			var found *survey
			if found, err = t.surveyFrom(ctx, c); err == nil {
				t.answered = c
				return found, nil
			}
		}
		if underlay.IsUnreachable(err) {
			lost = append(lost, err)
		} else {
			failed = append(failed, err)
		}
	}
	// Only where no host answers is it the lab that failed.
	if len(failed) == 0 {
		return nil, errors.Join(lost...)
	}
	return nil, errors.Join(failed...)
}

func (t *try) capture(value string) {
	if t.Capture != "" {
		t.env.Capture(t.Capture, value)
	}
}
