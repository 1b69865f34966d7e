package traffic

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/seatrial/seatrial/internal/wait"
)

const (
	container = "probe"

	checkLabel   = "seatrial/probe"
	podLabel     = "seatrial/probe-pod"
	runLabel     = "seatrial/run"
	processLabel = "seatrial/process"

	// lifetime ends a probe pod that nobody has removed.
	lifetime = 24 * time.Hour
	// removalLimit is how long a check may run over its time to remove what it made.
	removalLimit = 15 * time.Second
	// slowStart is how long a pod may take to start before the cluster is asked why.
	slowStart = 3 * time.Second

	nobody = 65534
)

// process tells this runner's probes from those that the same run left before a crash.
var process = rand.Text()

// serveScript takes the pod's name, its port and its lifetime.
const serveScript = `set -e
cd /probe
echo "served by $0." >small
head -c 65536 /dev/zero | tr '\0' ' ' | cat - small >large
httpd -p "$1" -h /probe
trap exit TERM
sleep "$2" &
wait`

// errStarting marks a pod that is not running, which is no fault of the connection.
var errStarting = errors.New("a probe pod is not running")

// ensure makes the pods and Services that are missing. It returns nil once all pods run.
func (s *podSite) ensure(ctx context.Context, live []*probePod) error {
	if err := s.connect(ctx); err != nil {
		return err
	}

	err := s.reconcile(ctx, live)

	var refusal apierrors.APIStatus

	answered := err == nil || errors.Is(err, errStarting) || errors.As(err, &refusal)
	if !answered && !wait.Ended(ctx) {
		s.disconnect()
	}

	if apierrors.IsInvalid(err) {
		return wait.Final(err)
	}

	return err
}

func (s *podSite) connect(ctx context.Context) (err error) {
	if s.session == nil {
		s.session, err = s.cluster.Open(ctx)
	}

	return err
}

func (s *podSite) disconnect() {
	s.session.Abandon()
	s.session = nil
}

func (s *podSite) namespaces() []string {
	var namespaces []string
	for _, wanted := range s.all {
		namespaces = append(namespaces, wanted.namespace)
	}

	return union(namespaces)
}

func (s *podSite) needsServices() bool { return !slices.Equal(s.config.via(), []string{viaPod}) }

func (s *podSite) reconcile(ctx context.Context, live []*probePod) error {
	if !s.made {
		if err := s.begin(ctx); err != nil {
			return err
		}
	}

	found := map[string]*corev1.Pod{}

	for _, namespace := range s.namespaces() {
		list, err := s.session.API.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: checkLabel + "=" + s.labels[checkLabel]})
		if err != nil {
			return fmt.Errorf("listing the probe pods: %w", err)
		}

		for i := range list.Items {
			found[list.Items[i].Name] = &list.Items[i]
		}
	}

	for _, wanted := range live {
		wanted.pod = found[wanted.name]

		if err := s.makePod(ctx, wanted); err != nil {
			return fmt.Errorf("making a probe pod on %s: %w", wanted.host, err)
		}

		if err := s.makeService(ctx, wanted); err != nil {
			return fmt.Errorf("making a Service for the probe pod on %s: %w", wanted.host, err)
		}
	}

	return s.checkRunning(ctx, live)
}

// begin finds the hosts' nodes, and removes the probes that a runner which was killed has left.
func (s *podSite) begin(ctx context.Context) error {
	hosts := make([]string, len(s.all))
	for i, wanted := range s.all {
		hosts[i] = wanted.host
	}

	nodes, missing, err := s.session.NodesOf(ctx, hosts)
	if err != nil {
		return err
	}

	for _, wanted := range s.all {
		wanted.node = nodes[wanted.host]
		if wanted.node == nil {
			return fmt.Errorf("%w: %s", errStarting, missing[wanted.host])
		}
	}

	err = s.remove(ctx, func(object metav1.Object) bool {
		labels := object.GetLabels()
		beforeCrash := labels[runLabel] == s.labels[runLabel] && labels[processLabel] != process

		return beforeCrash || time.Since(object.GetCreationTimestamp().Time) > lifetime
	})
	if err != nil {
		return fmt.Errorf("looking for earlier probe pods: %w", err)
	}

	s.made = true

	return nil
}

func (s *podSite) makePod(ctx context.Context, wanted *probePod) error {
	if wanted.pod != nil {
		return nil
	}

	pods := s.session.API.CoreV1().Pods(wanted.namespace)

	pod, err := pods.Create(ctx, s.podFor(wanted, !s.withoutNetRaw), metav1.CreateOptions{})

	// The baseline policy forbids asking for NET_RAW, which most runtimes give anyway.
	if apierrors.IsForbidden(err) && s.config.pings() && !s.withoutNetRaw {
		pod, err = pods.Create(ctx, s.podFor(wanted, false), metav1.CreateOptions{})
		s.withoutNetRaw = err == nil
	}

	if err == nil {
		wanted.pod = pod
		wanted.madeAt = time.Now()
	}

	return err
}

func (s *podSite) makeService(ctx context.Context, wanted *probePod) error {
	if wanted.service != nil || !wanted.isTarget || !s.needsServices() {
		return nil
	}

	port := int32(s.config.port())

	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: wanted.name, Labels: s.labels},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{podLabel: wanted.name},
			Ports:    []corev1.ServicePort{{Port: port, TargetPort: intstr.FromInt32(port)}},
		},
	}

	if slices.Contains(s.config.via(), viaNodePort) {
		service.Spec.Type = corev1.ServiceTypeNodePort
	}

	services := s.session.API.CoreV1().Services(wanted.namespace)

	made, err := services.Create(ctx, service, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) { // the answer to an earlier request was lost
		made, err = services.Get(ctx, wanted.name, metav1.GetOptions{})
	}

	if err == nil {
		wanted.service = made
	}

	return err
}

func (s *podSite) podFor(wanted *probePod, withNetRaw bool) *corev1.Pod {
	labels := map[string]string{}
	maps.Copy(labels, wanted.labels)
	maps.Copy(labels, s.labels)
	labels[podLabel] = wanted.name

	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: wanted.name, Labels: labels},
		Spec: corev1.PodSpec{
			NodeName:                      wanted.node.Name,
			RestartPolicy:                 corev1.RestartPolicyNever,
			Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			AutomountServiceAccountToken:  new(false),
			TerminationGracePeriodSeconds: new(int64(1)),
			// With these a name server that is silent fails a lookup before the probe's own limit does.
			DNSConfig: &corev1.PodDNSConfig{Options: []corev1.PodDNSConfigOption{
				{Name: "timeout", Value: new(fmt.Sprint(seconds(s.config.ReplyTimeout)))},
				{Name: "attempts", Value: new("1")},
			}},
			Volumes: []corev1.Volume{{Name: container, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name:                     container,
				Image:                    cmp.Or(s.config.Image, defaultImage),
				ImagePullPolicy:          corev1.PullIfNotPresent,
				Command:                  []string{"sh", "-c", serveScript, wanted.name, fmt.Sprint(s.config.port()), fmt.Sprint(seconds(lifetime))},
				VolumeMounts:             []corev1.VolumeMount{{Name: container, MountPath: "/probe"}},
				SecurityContext:          s.privileges(withNetRaw),
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			}},
		},
	}
}

// privileges fit the restricted policy, unless the pod must ping or serve a low port.
func (s *podSite) privileges(withNetRaw bool) *corev1.SecurityContext {
	switch {
	case s.config.pings() && withNetRaw:
		return &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_RAW"}}}
	case s.config.pings(), s.config.port() < 1024:
		return nil
	}

	return &corev1.SecurityContext{
		RunAsNonRoot:             new(true),
		RunAsUser:                new(int64(nobody)),
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// checkRunning also deletes the pods that have ended, as by a reboot, so that the next round makes them anew.
func (s *podSite) checkRunning(ctx context.Context, live []*probePod) error {
	var failure error

	for _, wanted := range live {
		pod := wanted.pod
		if pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "" && pod.DeletionTimestamp == nil {
			wanted.hasRun = true

			continue
		}

		hasEnded := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		why := "it is starting"

		if failure == nil && (hasEnded || isHeldUp(pod) || time.Since(wanted.madeAt) > slowStart) {
			why = s.session.WhyNotReady(ctx, pod)
		}

		if failure == nil {
			failure = fmt.Errorf("%w on %s, with the image %s: %s", errStarting, wanted.host, pod.Spec.Containers[0].Image, why)
		}

		// One that ends at once would end again, and says more where it is.
		if hasEnded && wanted.hasRun {
			wanted.hasRun = s.session.API.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, atOnce) != nil
		}
	}

	return failure
}

// isHeldUp reports whether the kubelet has a reason for not starting a pod, such as its image.
func isHeldUp(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Waiting != nil && status.State.Waiting.Reason != "ContainerCreating"
	})
}

// atOnce does not wait for a kubelet, which may be dead.
var atOnce = metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}

// remove deletes the probe pods and Services, of any check, that pick chooses.
func (s *podSite) remove(ctx context.Context, pick func(metav1.Object) bool) error {
	probes := metav1.ListOptions{LabelSelector: checkLabel}

	for _, namespace := range s.namespaces() {
		pods := s.session.API.CoreV1().Pods(namespace)

		podList, err := pods.List(ctx, probes)
		if err != nil {
			return err
		}

		if err := deletePicked(ctx, podList.Items, pick, pods.Delete); err != nil {
			return err
		}

		if !s.needsServices() {
			continue
		}

		services := s.session.API.CoreV1().Services(namespace)

		serviceList, err := services.List(ctx, probes)
		if err != nil {
			return err
		}

		if err := deletePicked(ctx, serviceList.Items, pick, services.Delete); err != nil {
			return err
		}
	}

	return nil
}

func deletePicked[T any, P interface {
	*T
	metav1.Object
}](ctx context.Context, items []T, pick func(metav1.Object) bool, remove func(context.Context, string, metav1.DeleteOptions) error) error {
	for i := range items {
		object := P(&items[i])
		if !pick(object) {
			continue
		}

		if err := remove(ctx, object.GetName(), atOnce); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}

	return nil
}

func (s *podSite) release() {
	s.mu.Lock()
	defer s.mu.Unlock()

	defer s.disconnect()

	if !s.made {
		return
	}

	ctx, cancel := context.WithTimeout(context.Background(), removalLimit)
	defer cancel()

	isOwn := func(object metav1.Object) bool { return object.GetLabels()[checkLabel] == s.labels[checkLabel] }

	err := wait.Until(ctx, longestPause, func() error {
		if err := s.connect(ctx); err != nil {
			return err
		}

		err := s.remove(ctx, isOwn)
		if err != nil {
			s.disconnect()
		}

		return err
	})
	if err != nil {
		s.warn(fmt.Sprintf("the probe pods and Services with the label %s=%s could not be removed: %v", checkLabel, s.labels[checkLabel], err))
	}
}
