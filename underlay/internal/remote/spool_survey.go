package remote

import (
	"context"
	"strings"
)

// spoolContents is what a host holds of one run, whatever the ledger says.
type spoolContents struct {
	// dirs holds the spools that are intact.
	dirs   map[string]bool
	claims map[string]foundClaim
}

type foundClaim struct {
	placement
	state jobState
}

// survey lists the run's spools and claims on the host.
func (s *Spool) survey(ctx context.Context) (spoolContents, error) {
	reply, err := s.host.query(ctx, "st_places st_claims "+s.prefix())
	if err != nil {
		return spoolContents{}, err
	}

	found := spoolContents{dirs: map[string]bool{}, claims: map[string]foundClaim{}}

	for _, listing := range strings.Split("\n"+reply.text, "\nspool ")[1:] {
		entries := strings.Split(listing, "\njob ")
		dir := strings.TrimSuffix(entries[0], "\n")
		found.dirs[dir] = true

		for _, entry := range entries[1:] {
			claim := s.parseClaim(dir, entry, reply.bootID)

			// A job that one spool refused may have moved to another.
			_, seen := found.claims[claim.ID]
			if !seen || !claim.state.refused {
				found.claims[claim.ID] = claim
			}
		}
	}

	return found, nil
}

// parseClaim reads a job's id and the lines of its claim.
func (s *Spool) parseClaim(dir, entry, currentBoot string) foundClaim {
	id, lines, _ := strings.Cut(entry, "\n")
	state := parseJobState(lines)
	placed := placement{Host: s.host.Name, ID: id, Spool: dir, BootID: currentBoot, Split: state.split, Marked: state.marked}

	if recorded, ok := s.ledger.earlier[s.host.Name][id]; ok {
		placed.BootID = recorded.BootID
	}

	if state.marked {
		placed.BootID = state.bootID
	}

	return foundClaim{placement: placed, state: state}
}

// findEarlier returns where an earlier process sent a job. A power cut can take
// the ledger's last lines, so a resumed run also asks the host, once.
func (s *Spool) findEarlier(ctx context.Context, id string) (placement, bool, error) {
	if recorded, ok := s.ledger.earlier[s.host.Name][id]; ok {
		return recorded, true, nil
	}

	if !s.ledger.resumed {
		return placement{}, false, nil
	}

	s.mu.Lock()
	found := s.foundOnResume
	s.mu.Unlock()

	if found == nil {
		surveyed, err := s.survey(ctx)
		if err != nil {
			return placement{}, false, err
		}

		found = &surveyed
		s.adopt(found)
	}

	claim, ok := found.claims[id]

	return claim.placement, ok, nil
}

// adopt goes on in a spool that the ledger has lost, where a late request would claim its job.
func (s *Spool) adopt(found *spoolContents) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.foundOnResume = found

	for dir := range found.dirs {
		if !s.used {
			s.dir = dir
			s.used = true
		}
	}
}
