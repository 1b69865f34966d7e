package diagnose

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/steps"
)

const (
	mostSuspects   = 20
	mostLeads      = 3
	mostContainers = 5
	podsAtOnce     = 4
	// A value shorter than this is a setting such as "true", and no secret.
	shortestSecret = 6
)

// rank says how likely a pod is to explain a failure. The likeliest is first.
type rank int

const (
	named rank = iota
	crashing
	unready
	fine
)

// suspect is a pod in trouble.
type suspect struct {
	*pod
	rank rank
	// lead marks one that most likely explains the failure.
	lead bool
}

var podName = regexp.MustCompile(`[a-z0-9-]+/[a-z0-9.-]*[a-z0-9]`)

// suspectsAmong returns the pods in trouble. Those that the failure's message names lead, or else those that have crashed.
func suspectsAmong(pods []pod, failure string) []suspect {
	names := podName.FindAllString(failure, -1)

	var suspects []suspect

	for i := range pods {
		if rank := rankOf(&pods[i], names); rank != fine {
			suspects = append(suspects, suspect{pod: &pods[i], rank: rank})
		}
	}

	slices.SortStableFunc(suspects, func(a, b suspect) int { return cmp.Compare(a.rank, b.rank) })

	for i := range min(len(suspects), mostLeads) {
		suspects[i].lead = suspects[i].rank == min(suspects[0].rank, crashing)
	}

	return suspects[:min(len(suspects), mostSuspects)]
}

func rankOf(p *pod, names []string) rank {
	switch {
	case slices.Contains(names, p.name()):
		return named
	case p.Status.Phase != corev1.PodSucceeded && slices.ContainsFunc(p.containers(), crashed):
		return crashing
	case !p.healthy():
		return unready
	default:
		return fine
	}
}

// maskSecrets keeps a pod that prints its own passwords from putting them in the report.
func (s suspect) maskSecrets(hide func(secret string)) {
	for _, container := range slices.Concat(s.Spec.InitContainers, s.Spec.Containers) {
		for _, variable := range container.Env {
			if mask.IsSecretName(variable.Name) && len(variable.Value) >= shortestSecret {
				hide(variable.Value)
			}
		}
	}
}

// examineAll starts to examine the suspects, a few at a time, and returns where each one's evidence will arrive.
func examineAll(ctx context.Context, client *kube.Client, suspects []suspect) []chan []steps.Evidence {
	results := make([]chan []steps.Evidence, len(suspects))
	for i := range results {
		results[i] = make(chan []steps.Evidence, 1)
	}

	go func() {
		var group errgroup.Group
		group.SetLimit(podsAtOnce)

		for i, suspect := range suspects {
			group.Go(func() error {
				results[i] <- append(suspect.logs(ctx, client), suspect.events(ctx, client)...)
				return nil // what went wrong is evidence too
			})
		}
	}()

	return results
}

func (s suspect) subject() string { return "pod " + s.name() }

func (s suspect) logs(ctx context.Context, client *kube.Client) []steps.Evidence {
	containers := slices.DeleteFunc(s.containers(), hasNothingToTell)

	var logs []steps.Evidence

	for _, container := range containers[:min(len(containers), mostContainers)] {
		for _, previous := range logsToRead(container) {
			log := s.log(ctx, client, container.Name, previous)
			if log.Err != nil || len(log.Content) > 0 {
				logs = append(logs, log)
			}
		}
	}

	first := slices.IndexFunc(logs, func(log steps.Evidence) bool { return log.Err == nil })
	if first >= 0 {
		logs[first].Lead = s.lead
	}

	return logs
}

func hasNothingToTell(container corev1.ContainerStatus) bool {
	neverStarted := container.State.Waiting != nil && container.LastTerminationState.Terminated == nil

	return neverStarted || container.Ready && !crashed(container)
}

// logsToRead returns, for each log of a container, whether it is the previous one. The most telling is first.
func logsToRead(container corev1.ContainerStatus) []bool {
	switch {
	case container.LastTerminationState.Terminated == nil:
		return []bool{false}
	case container.State.Running != nil: // it has only just started again, and has yet to say what is wrong
		return []bool{true, false}
	default:
		return []bool{false, true}
	}
}

func (s suspect) log(ctx context.Context, client *kube.Client, container string, previous bool) steps.Evidence {
	log := steps.Evidence{Subject: s.subject(), Title: "log of " + container, Name: container + ".log"}
	if previous {
		log.Title = "previous " + log.Title
		log.Name = container + ".previous.log"
	}

	text, err := readLog(ctx, client, s.pod, container, previous)

	switch {
	case err != nil:
		log.Err = err
	case strings.HasPrefix(text, "unable to retrieve container logs"): // the kubelet says so with a 200
		log.Err = errors.New(text)
	default:
		log.Content = []byte(text)
	}

	return log
}

func (s suspect) events(ctx context.Context, client *kube.Client) []steps.Evidence {
	resource := path.Join("namespaces", s.Metadata.Namespace, "events")
	events := list[event](ctx, client, resource, "involvedObject.uid="+s.Metadata.UID, 1)

	switch {
	case events.err != nil:
		return []steps.Evidence{{Subject: s.subject(), Title: "events", Err: events.err}}
	case len(events.items) == 0:
		return nil
	default:
		return []steps.Evidence{{Subject: s.subject(), Title: "events", Content: eventsText(events.items, false), Lead: s.lead}}
	}
}
