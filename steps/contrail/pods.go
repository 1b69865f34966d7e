package contrail

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/contrail"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

// podAsker runs the status command in pods. Each pod is a node to the judge.
type podAsker struct {
	cluster    *kube.Cluster
	client     *kube.Client
	survey     kube.Survey
	command    []string
	containers []string
	// pods is the verdict on the pods themselves in the last whole round.
	pods kube.Verdict
	said transcript
}

func (c *check) inPods(ctx context.Context, env *steps.Env, rules contrail.Rules) error {
	goal, err := c.Pods.Goal(env)
	if err != nil {
		return err
	}
	goal.Serving = true
	asker := podAsker{survey: kube.Survey{Goal: goal}, command: []string{defaultCommand}, containers: slices.Concat(c.Containers, c.Pods.Containers)}
	if c.Command != "" {
		asker.command = []string{"sh", "-c", c.Command}
	}
	return kubestep.WithCluster(env, func(cluster *kube.Cluster) error {
		asker.cluster = cluster
		defer func() { asker.client.Close() }()
		err := c.poll(ctx, env, rules, asker.look)
		cluster.Tell(asker.pods)
		asker.said.attach(env, err)
		return err
	})
}

func (a *podAsker) look(ctx context.Context) round {
	verdict, running, err := a.list(ctx)
	if err != nil {
		return round{obstacle: fmt.Errorf("cannot read the cluster: %w", err)}
	}
	r := round{reports: gather(ctx, running, a.askPod)}
	if !verdict.Met() {
		r.obstacle = errors.New(kube.Explain(ctx, a.client, verdict))
		r.waitsFor = a.client.Progress(ctx, verdict)
	}
	if verdict.Hopeless() {
		r.obstacle = wait.Final(r.obstacle)
	}
	for _, name := range a.containers {
		if r.obstacle == nil && !slices.ContainsFunc(running, func(pod *corev1.Pod) bool { return slices.Contains(containersOf(pod), name) }) {
			r.obstacle = fmt.Errorf("no pod has a container named %s", name)
		}
	}
	if !wait.Ended(ctx) {
		a.pods = verdict
	}
	return r
}

func (a *podAsker) list(ctx context.Context) (verdict kube.Verdict, running []*corev1.Pod, err error) {
	if a.client == nil {
		if a.client, err = a.cluster.Connect(ctx); err != nil {
			return verdict, nil, err
		}
	}
	if verdict, running, err = a.survey.Take(ctx, a.client, a.cluster.Lab()); err != nil {
		a.cluster.Abandon(a.client)
		a.client = nil
	}
	return verdict, running, err
}

func containersOf(pod *corev1.Pod) []string {
	names := make([]string, len(pod.Spec.Containers))
	for i, container := range pod.Spec.Containers {
		names[i] = container.Name
	}
	return names
}

func (a *podAsker) askPod(ctx context.Context, pod *corev1.Pod) []contrail.Report {
	node, containers := pod.Namespace+"/"+pod.Name, containersOf(pod)
	if len(a.containers) > 0 {
		containers = slices.DeleteFunc(containers, func(name string) bool { return !slices.Contains(a.containers, name) })
	}
	if len(containers) == 0 {
		return []contrail.Report{contrail.Silent(node, "", fmt.Sprintf("expected one of the containers %v, found %v", a.containers, containersOf(pod)))}
	}
	skipped := make(chan struct{}, len(containers))
	reports := gather(ctx, containers, func(ctx context.Context, container string) []contrail.Report {
		var o outcome
		o.code, o.err = a.client.Exec(ctx, pod, container, a.command, &o.stdout, &o.stderr)
		if len(a.containers) == 0 && o.lacksCommand() {
			skipped <- struct{}{}
			return []contrail.Report{{Node: node, Container: container, Warnings: []string{"skipped, since it lacks the command; set containers to choose"}}}
		}
		a.said.note("pod "+node, container, &o)
		return o.reports(ctx, node, container)
	})
	if len(skipped) == len(containers) {
		return []contrail.Report{contrail.Silent(node, "", "no container has the command "+a.command[len(a.command)-1])}
	}
	return reports
}
