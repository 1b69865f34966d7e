package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/jsonl"
)

// Orphans are the commands of another run, which may have crashed and left them running.
type Orphans struct {
	path   string
	ledger *Ledger
}

// ReadOrphans reads another run's ledger. Of a damaged one it takes what can be read.
func ReadOrphans(path string) *Orphans {
	ledger := NewLedger()
	_, _ = jsonl.Read(path, ledger.apply)

	return &Orphans{path: path, ledger: ledger}
}

// ShowsLife reports whether the run could be told from a dead one if it lived.
// Where not, only the lab's sole owner may end its commands.
func (o *Orphans) ShowsLife() bool { return o.ledger.locked }

// MayBeOn reports whether the run has used a host and not tidied it.
func (o *Orphans) MayBeOn(host string) bool { return o.ledger.lastSpools[host] != "" }

// End ends the commands on a host, unless their run lives. With remove their
// spools go too; without, the run can still be resumed.
func (o *Orphans) End(ctx context.Context, host *Host, remove bool) error {
	// While this lock is held, the run cannot be resumed.
	lock := flock.New(o.path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()

	dead, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		dead = true // its lab was removed
	} else if err != nil {
		return err
	}

	if !dead {
		return nil
	}

	if err := host.Reach(ctx); err != nil {
		return err
	}

	spool := NewSpool(host, o.ledger)
	if err := spool.endAll(ctx); err != nil {
		return fmt.Errorf("ending what an earlier run left on %s: %w", host.Name, err)
	}

	if !remove {
		return nil
	}

	_, err = spool.Remove(ctx)

	return err
}

// endAll stops each job that runs, and calls off each whose request may still be on its way.
func (s *Spool) endAll(ctx context.Context) error {
	found, err := s.survey(ctx)
	if err != nil {
		return err
	}

	var unfinished []placement

	for _, claim := range found.claims {
		if !claim.state.exited && !claim.state.refused {
			unfinished = append(unfinished, claim.placement)
		}
	}

	for id, sent := range s.ledger.earlier[s.host.Name] {
		_, claimed := found.claims[id]
		if !claimed && found.dirs[sent.Spool] {
			unfinished = append(unfinished, sent)
		}
	}

	var errs []error
	for _, sent := range unfinished {
		j := &job{host: s.host, spool: s, orphan: true}
		errs = append(errs, j.stopEarlier(ctx, sent))
	}

	return errors.Join(errs...)
}
