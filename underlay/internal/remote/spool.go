package remote

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/internal/sh"
)

// Spool is the private folder on a host that holds one run's jobs. It is made
// when first needed, and anew when it fails. It is safe for concurrent use.
type Spool struct {
	host   *Host
	ledger *Ledger

	mu  sync.Mutex
	dir string
	// seenInBoot is the boot in which dir was last known to be there.
	seenInBoot *string
	// used stays set when dir is given up.
	used bool
	// abandoned is set once a command was left running.
	abandoned     bool
	foundOnResume *spoolContents
	// largeOutputs maps ids to jobs whose output can go once their result is safe elsewhere.
	largeOutputs map[string]string
	// removals goes out with the next command.
	removals string
	// answered holds the files of queries that have ended, as shell words.
	answered []string
	// unexported holds the large variables that the user was told of.
	unexported map[string]bool
}

// NewSpool returns the spool of a ledger's run on a host.
func NewSpool(host *Host, ledger *Ledger) *Spool {
	dir := ledger.lastSpools[host.Name]

	return &Spool{
		host: host, ledger: ledger, dir: dir, used: dir != "",
		largeOutputs: map[string]string{}, unexported: map[string]bool{},
	}
}

// prefix starts the name of each folder of this run and host. The rest is
// random, so a folder that a command removed is never mistaken for an empty one.
func (s *Spool) prefix() string {
	return ".seatrial-" + s.ledger.derive("spool", s.host.Name) + "-"
}

// ensure returns the folder, made in the first place that can be written.
func (s *Spool) ensure(ctx context.Context, a *agent, notify func(string)) (string, error) {
	s.mu.Lock()
	dir := s.dir
	known := s.seenInBoot != nil && *s.seenInBoot == a.bootID
	s.used = true
	s.mu.Unlock()

	if known {
		return dir, nil
	}

	request := "st_places st_make " + s.prefix() + rand.Text()[:6]
	if dir != "" {
		request = fmt.Sprintf("[ -f %[1]s/intact ] && echo spool %[1]s || %s", sh.Quote(dir), request)
	}

	reply, err := a.text(ctx, request)
	if err != nil {
		return "", err
	}

	refusals, dir, made := strings.Cut("\n"+reply, "\nspool ")
	refusals = strings.ReplaceAll(strings.TrimSpace(refusals), "\n", "; ")
	dir = strings.TrimSuffix(dir, "\n")

	if !made {
		return "", fmt.Errorf("cannot start a command on %s: its disks are full or read-only: %s", s.host.Name, refusals)
	}

	if refusals != "" {
		notify(fmt.Sprintf("a disk is full or read-only (%s), so output is kept in %s", refusals, dir))
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	s.dir = dir
	s.seenInBoot = &a.bootID

	return dir, nil
}

// giveUp has the next job go to another folder than dir.
func (s *Spool) giveUp(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.dir == dir {
		s.dir = ""
		s.seenInBoot = nil
	}
}

// Forget says that the results of the commands whose ids start with prefix are
// safe, so that large output can go from the host's disk before the run ends.
func (s *Spool) Forget(prefix string) {
	s.mu.Lock()
	defer s.mu.Unlock()

	for id, path := range s.largeOutputs {
		if strings.HasPrefix(id, prefix) {
			s.removals += "rm -f " + sh.Quote(path) + ".*\n"
			delete(s.largeOutputs, id)
		}
	}
}

func (s *Spool) noteLargeOutput(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.largeOutputs[j.ID] = j.path()
}

// discard removes a query's files, many at a time, since a monitor makes thousands.
func (s *Spool) discard(j *job) {
	const atOnce = 50

	s.mu.Lock()
	defer s.mu.Unlock()

	s.answered = append(s.answered, sh.Quote(j.path())+"*")

	if len(s.answered) == atOnce {
		s.removals += "rm -f " + strings.Join(s.answered, " ") + "\n"
		s.answered = nil
	}
}

func (s *Spool) takeRemovals() string {
	s.mu.Lock()
	defer s.mu.Unlock()

	removals := s.removals
	s.removals = ""

	return removals
}

func (s *Spool) noteAbandoned() {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.abandoned = true
}

// Remove removes the run's folders from the host, and reports whether it did.
// They stay where a resumed run may yet attach to a command.
func (s *Spool) Remove(ctx context.Context) (bool, error) {
	s.mu.Lock()
	needless := !s.used || s.abandoned
	s.mu.Unlock()

	if needless || s.host.Off() {
		return false, nil
	}

	ctx, cancel := context.WithTimeout(ctx, s.host.patience())
	defer cancel()

	if _, err := s.host.query(ctx, "st_places st_sweep "+s.prefix()); err != nil {
		return false, fmt.Errorf("the folder %s* is left on %s: %w", s.prefix(), s.host.Name, err)
	}

	return true, nil
}
