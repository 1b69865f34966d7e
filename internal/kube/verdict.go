package kube

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Goal is a state of the cluster to wait for.
type Goal interface {
	judge(*view) Verdict
}

// Verdict is how far a goal is met.
type Verdict struct {
	// Summary is one line, such as "2 of 3 pods are ready".
	Summary  string
	Warnings []string
	blockers []blocker
	// hopeless is set when waiting cannot help.
	hopeless bool
	// fingerprint changes when anything that was judged is replaced, restarts or loses readiness.
	fingerprint uint64
}

// Met reports whether nothing blocks the goal.
func (v *Verdict) Met() bool { return len(v.blockers) == 0 }

// Hopeless reports whether waiting cannot help.
func (v *Verdict) Hopeless() bool { return v.hopeless }

// blocker is one thing in the way. Without an object it is about the whole selection.
type blocker struct {
	kind   string
	object metav1.Object
	why    string
	// causes finds the pods behind a workload's trouble. Only a message needs them.
	causes func() []blocker

	// Without an object, these say where a reason may be found: with the owners
	// of the pods that are missing, and with the node that lacks one or is missing itself.
	missing *Pods
	node    string
}

// subject names what a blocker is about, whatever its state.
func (b blocker) subject() string {
	if b.object == nil {
		return b.why
	}
	return string(b.object.GetUID())
}

func (b blocker) String() string {
	if b.object == nil {
		return b.why
	}
	return fmt.Sprintf("%s %s: %s", b.kind, keyOf(b.object), b.why)
}

func (b blocker) compare(other blocker) int {
	var mine, theirs key
	if b.object != nil {
		mine = keyOf(b.object)
	}
	if other.object != nil {
		theirs = keyOf(other.object)
	}
	return cmp.Or(cmp.Compare(b.kind, other.kind), cmp.Compare(mine.namespace, theirs.namespace),
		cmp.Compare(mine.name, theirs.name), cmp.Compare(b.why, other.why))
}

func (v *Verdict) block(kind string, object metav1.Object, why string) {
	v.blockers = append(v.blockers, blocker{kind: kind, object: object, why: why})
}

func (v *Verdict) lack(format string, args ...any) {
	v.blockers = append(v.blockers, blocker{why: fmt.Sprintf(format, args...)})
}

// lackPods is lack for pods that do not exist, on a node or anywhere.
func (v *Verdict) lackPods(goal Pods, node, why string) {
	v.blockers = append(v.blockers, blocker{why: why, missing: &goal, node: node})
}

// lackNode is lack for a host that is no node. A kubelet that cannot register may still have sent events.
func (v *Verdict) lackNode(host string, p placement) {
	v.blockers = append(v.blockers, blocker{why: fmt.Sprintf("host %s: %s", host, p.whyNoNode(host)), node: host})
}

func (v *Verdict) warn(kind string, object metav1.Object, what string) {
	v.Warnings = append(v.Warnings, blocker{kind: kind, object: object, why: what}.String())
}

var seed = maphash.MakeSeed()

// note adds an object to the fingerprint, in which order does not count.
func (v *Verdict) note(object metav1.Object, since metav1.Time, revision int64) {
	v.fingerprint += maphash.Comparable(seed, struct {
		uid             string
		since, revision int64
	}{string(object.GetUID()), since.Unix(), revision})
}

const longestMessage = 200

// brief fits a message from the cluster on part of a line.
func brief(message string) string { return shortened(message, longestMessage) }

func shortened(message string, longest int) string {
	message = strings.Join(strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(message) <= longest {
		return message
	}
	// The cause is at the end of a chain of wrapped errors.
	return strings.ToValidUTF8(message[:longest/2]+" … "+message[len(message)-longest/2:], "")
}

// explained is "Reason (message)", or whichever of the two is there.
func explained(reason, message string) string {
	if message = brief(message); reason == "" || message == "" {
		return reason + message
	}
	return reason + " (" + message + ")"
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
