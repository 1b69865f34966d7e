package resume

import (
	"slices"

	"github.com/seatrial/seatrial/internal/events"
)

func (p *pair) key() string {
	if p.before != nil {
		return p.before.StableKey()
	}

	return p.after.StableKey()
}

func (p *pair) isEdited() bool { return p.before.Fingerprint != p.after.Fingerprint }

// hasOtherHosts cannot tell for a journal of the first release, which has no selections.
func (p *pair) hasOtherHosts() bool {
	return p.before.Selection != "" && p.before.Selection != p.after.Selection
}

// hasLastTryEnded reports whether the step's own tries are over, though its end may not be on record.
func (p *pair) hasLastTryEnded() bool {
	own := p.before.state.Units[""]

	return own != nil && own.Status != ""
}

// hasFinallyRun reports whether any of a group's finally has begun since the group's try did.
func (p *pair) hasFinallyRun() bool {
	found := false

	walk(p.finally, func(inner *pair) {
		found = found || inner.before != nil && !inner.before.IsGroup() && inner.before.hasBegun()
	})

	return found
}

// runsAsAWhole reports whether a group's steps cannot be repeated one by one.
func (s *step) runsAsAWhole() bool {
	return len(s.finally) > 0 || s.Tries != 1 || s.state.Batches != nil
}

// hasBegun reports whether the step has made a try that it did not skip, since it was last reset or reopened.
func (s *step) hasBegun() bool {
	for _, unit := range s.state.Units {
		if unit.Open || unit.Used > 0 && unit.Status != events.Skipped {
			return true
		}
	}

	return false
}

// hasRun reports whether the step has ended well by running, or by standing before a checkpoint.
func (s *step) hasRun() bool {
	return s.state.EndedWell() && (s.state.Status != events.Skipped || s.state.Reused)
}

// accountsFor reports whether the step ran on a host, or was excused there.
func (s *step) accountsFor(host string) bool {
	_, excused := s.state.Excused[host]
	inBatch := slices.ContainsFunc(s.state.Batches, func(batch []string) bool { return slices.Contains(batch, host) })

	return excused || inBatch || s.state.Units[host] != nil || slices.Contains(s.state.Hosts, host)
}
