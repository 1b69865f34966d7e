package underlay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/internal/remote"
)

const (
	// A host that has died must not hold up the reports, or the start of a run, for its whole connect_timeout.
	briefVisit   = 10 * time.Second
	visitSpacing = 20 * time.Millisecond
)

// Track records in a private file where each command is sent, so that a later
// process that tracks the same file can attach to it. It comes before any command.
// A new file gets a first line at once, and a file is only appended to. One that
// has lost lines is refused.
//
// A run's file is runs/ID/jobs.jsonl in [Lab.Dir]. When that is new, Track ends
// the commands that dead runs have left on the lab's hosts.
func (l *Lab) Track(path string) error {
	if err := l.ledger.Close(); err != nil {
		return err
	}

	ledger, err := remote.OpenLedger(path)
	if err != nil {
		return err
	}

	l.ledger = ledger

	for _, host := range l.withLocal() {
		host.spool = remote.NewSpool(host.remote, ledger)
	}

	if !ledger.Resumed() {
		l.endCrashedRuns(path)
	}

	return nil
}

// endCrashedRuns goes by the runs' locks, since others may be using the lab. Where it
// fails, the host's first command tries again, and does not start beside what is left.
func (l *Lab) endCrashedRuns(ownLedger string) {
	runs := slices.DeleteFunc(l.readRuns(ownLedger), func(run *remote.Orphans) bool { return !run.ShowsLife() })

	ctx, cancel := context.WithTimeout(context.Background(), l.visitLimit())
	defer cancel()

	_ = wait.All(l.withLocal(), func(host *Host) error {
		host.orphans = append(host.orphans, runsOn(host.Name, runs)...)
		return host.endOrphansFirst(ctx)
	})
}

func (h *Host) endOrphansFirst(ctx context.Context) error {
	h.orphansMu.Lock()
	pending := h.orphans
	h.orphansMu.Unlock()

	for _, orphans := range pending {
		if err := orphans.End(ctx, h.remote, false); err != nil {
			return err
		}
	}

	h.orphansMu.Lock()
	defer h.orphansMu.Unlock()

	h.orphans = nil

	return nil
}

// Tidy removes from the hosts what their commands left there. Unless the lab
// is to be kept, it skips the machines that go with it.
func (l *Lab) Tidy(ctx context.Context, kept bool) error {
	if l.allowed() != nil {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, l.visitLimit())
	defer cancel()

	var mu sync.Mutex
	var tidied []string

	err := wait.All(l.withLocal(), func(host *Host) error {
		if !kept && l.isOwnMachine(host.Host) {
			return nil
		}

		removed, err := host.spool.Remove(ctx)
		if removed {
			mu.Lock()
			defer mu.Unlock()

			tidied = append(tidied, host.Name)
		}

		return err
	})

	return errors.Join(err, l.ledger.NoteTidied(tidied))
}

// endAllCommands ends what any run has left on the hosts that outlive the lab,
// and removes its spools. It returns, by host, the runs that were out of reach.
func (l *Lab) endAllCommands(ctx context.Context) (map[string][]*remote.Orphans, error) {
	_ = l.ledger.Close() // this process's run is over too, and its files are about to go

	runs := l.readRuns("")

	// This comes first, since a local command may be sending others to the hosts.
	localErr := l.local.endAndRemove(ctx, runsOn(localName, runs))

	usedByARun := func(host scenarios.Host) bool { return !l.isOwnMachine(host) && len(runsOn(host.Name, runs)) > 0 }

	if !slices.ContainsFunc(l.State().Hosts, usedByARun) || l.allowed() != nil {
		return nil, localErr
	}

	if err := l.connect(); err != nil {
		l.warn(fmt.Sprintf("commands of an earlier run may be left running: %v", err))
	}

	var mu sync.Mutex
	unreached := map[string][]*remote.Orphans{}

	err := wait.All(l.Hosts, func(host *Host) error {
		if !usedByARun(host.Host) || host.Off() {
			return nil
		}

		err := host.endAndRemove(ctx, runsOn(host.Name, runs))
		if !IsUnreachable(err) || ctx.Err() != nil {
			return err
		}

		// A lab must be removable when its hosts are gone for good.
		mu.Lock()
		defer mu.Unlock()

		unreached[host.Name] = runsOn(host.Name, runs)
		l.warn(fmt.Sprintf("commands of an earlier run may be left running on %s: %v", host.Name, err))

		return nil
	})

	return unreached, errors.Join(localErr, err)
}

func (h *Host) endAndRemove(ctx context.Context, runs []*remote.Orphans) error {
	for _, orphans := range runs {
		if err := orphans.End(ctx, h.remote, true); err != nil {
			return err
		}
	}

	return nil
}

// readRuns reads the ledgers of the lab's runs, but for one.
func (l *Lab) readRuns(except string) []*remote.Orphans {
	dir := filepath.Join(l.Dir(), "runs")
	entries, _ := os.ReadDir(dir) // a lab may have had no run

	var runs []*remote.Orphans

	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name(), "jobs.jsonl")
		if path != except {
			runs = append(runs, remote.ReadOrphans(path))
		}
	}

	return runs
}

func runsOn(host string, runs []*remote.Orphans) []*remote.Orphans {
	return slices.DeleteFunc(slices.Clone(runs), func(run *remote.Orphans) bool { return !run.MayBeOn(host) })
}

func (l *Lab) visitLimit() time.Duration {
	return briefVisit + time.Duration(len(l.Hosts))*visitSpacing
}
