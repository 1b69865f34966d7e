package reports

import (
	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/internal/verdict"
)

// Cause is the Line that best explains a failure, and a Signature that is the same wherever that fault comes again.
type Cause = cause.Cause

// Cause returns the cause of the first step that failed. It is nil where none
// did: after a pass, a lab error or an interrupt.
func (r *Result) Cause() *Cause {
	for _, step := range r.Steps {
		if step.Status == events.Failed && step.Phase != stepid.OnFailure {
			return step.Cause
		}
	}

	return nil
}

// addCauses gives each step that failed or was tolerated its cause.
func (r *Result) addCauses(state *events.State, actions []verdict.Action) {
	var hosts cause.Hosts

	for i, action := range actions {
		if !hasCause(action.Status) {
			continue
		}

		if hosts == nil {
			hosts = cause.HostsOf(state)
		}

		r.Steps[i].addCause(action, hosts)
	}
}

func hasCause(status Status) bool {
	return status == events.Failed || status == events.Error || status == events.Tolerated
}

// addCause gives the step the cause that most of its hosts have, and the other hosts their own.
func (s *Step) addCause(action verdict.Action, hosts cause.Hosts) {
	votes := map[string]int{}
	// Hundreds of hosts often fail with the same words.
	known := map[cause.Failure]*Cause{}

	for i, host := range action.Hosts {
		if !hasCause(host.Status) {
			continue
		}

		failure := cause.Failure{Step: s.Description, Message: host.Message, Clue: host.Clue, Output: host.Output}
		if known[failure] == nil {
			known[failure] = cause.Of(failure, hosts)
		}

		own := known[failure]
		s.Hosts[i].Cause = own

		// A real failure outranks a host that could not be reached.
		if own != nil && host.Status == action.Status {
			votes[own.Signature]++
		}
	}

	for _, host := range s.Hosts {
		if host.Cause != nil && (s.Cause == nil || votes[host.Cause.Signature] > votes[s.Cause.Signature]) {
			s.Cause = host.Cause
		}
	}

	if s.Cause == nil {
		s.Cause = cause.Of(cause.Failure{Step: s.Description, Message: action.Message, Clue: action.Clue, Output: action.Output}, hosts)
	}

	for i, host := range s.Hosts {
		if host.Cause != nil && host.Cause.Signature == s.Cause.Signature {
			s.Hosts[i].Cause = nil
		}
	}
}
