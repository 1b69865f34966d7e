// Package prune removes old runs from a folder of runs, but never so that a gate finds a pass in place of a failure.
package prune

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

// Options says what to remove. The zero value removes nothing.
type Options struct {
	// Keep is how many of each series' latest runs stay. With 0, all do.
	Keep int
	// KeepFailed is how long a run that did not pass stays, although it is not among them.
	KeepFailed time.Duration
	// LogsAfter is the age at which a run that stays loses its logs, diagnostics, downloads and artifacts. With 0, none does.
	LogsAfter time.Duration
	DryRun    bool
}

// Report is what was done, or in a dry run would be.
type Report struct {
	Version int  `json:"version"`
	DryRun  bool `json:"dry_run"`
	// Removed and LogsRemoved name folders from the top one, the oldest first.
	Removed     []string `json:"removed"`
	LogsRemoved []string `json:"logs_removed"`
	// Spared has the folders that the options alone would not have left as they are.
	Spared []Spared `json:"spared"`
	// Kept counts the runs that stay.
	Kept  int   `json:"kept"`
	Freed int64 `json:"freed_bytes"`
}

// Spared is a folder that stays, and why.
type Spared struct {
	Run    string `json:"run"`
	Reason string `json:"reason"`
}

// Run prunes the runs at any depth of a folder. It stops at the first that it cannot remove, and reports what it did until then.
func Run(dir string, options Options, now time.Time) (*Report, error) {
	report := &Report{Version: 1, DryRun: options.DryRun, Removed: []string{}, LogsRemoved: []string{}, Spared: []Spared{}}

	folders, err := runs.Find(dir)
	if err != nil {
		return report, err
	}

	found, unreadable := runs.Sift(folders)
	if len(found) == 0 {
		return report, fmt.Errorf("expected folders of runs in %s, found none that can be read", dir)
	}

	for _, run := range unreadable {
		report.Spared = append(report.Spared, Spared{Run: run.Name, Reason: "it cannot be read: " + run.Flaw})
	}

	root, err := os.OpenRoot(dir)
	if err != nil {
		return report, err
	}
	defer root.Close()

	p := pruner{Report: report, root: root, copies: copiesOf(found, folders)}
	report.Kept = len(found)

	if err := p.emptyTrash(); err != nil {
		return report, err
	}

	// The oldest goes first, so that a stop at any point leaves no pass without the failures after it.
	for _, fate := range decide(found, options, now, p.obstacle) {
		if err := p.carryOut(fate); err != nil {
			return report, fmt.Errorf("pruning %s: %w", fate.run.Dir, err)
		}
	}

	return report, nil
}

// copiesOf returns each run's folders. They go together, or the run would still be found.
func copiesOf(found, folders []*runs.Run) map[*runs.Run][]*runs.Run {
	byID := map[string][]*runs.Run{}
	for _, folder := range folders {
		byID[folder.ID()] = append(byID[folder.ID()], folder)
	}

	copies := map[*runs.Run][]*runs.Run{}

	for _, run := range found {
		copies[run] = byID[run.ID()]
		if run.ID() == "" {
			copies[run] = []*runs.Run{run}
		}
	}

	return copies
}

type pruner struct {
	*Report
	// root keeps every removal inside the top folder, whatever links there are.
	root   *os.Root
	copies map[*runs.Run][]*runs.Run
}

// ownFiles are those that a run writes beside its [runs.OwnFolders].
var ownFiles = []string{events.FileName, "result.json", "junit.xml", "cucumber.json", "report.html", "summary.md"}

// obstacle says why a run must not be touched, or returns "".
func (p pruner) obstacle(run *runs.Run) string {
	for _, folder := range p.copies[run] {
		switch {
		case folder.Linked:
			return "a link leads to it, as " + folder.Name
		case runs.IsRunning(folder.Dir):
			return stillRunning
		case folder.Flaw != "":
			return folder.Name + " is damaged: " + folder.Flaw
		}

		entries, err := os.ReadDir(folder.Dir)
		if err != nil {
			return err.Error()
		}

		if at := slices.IndexFunc(entries, isForeign); at >= 0 {
			return fmt.Sprintf("%s also holds %s, which no run writes", folder.Name, entries[at].Name())
		}
	}

	return ""
}

func isForeign(entry fs.DirEntry) bool {
	// A crash may leave a report under the name that it has while it is written.
	isOwn := func(name string) bool { return entry.Name() == name || strings.HasPrefix(entry.Name(), "."+name+".") }

	return !slices.ContainsFunc(ownFiles, isOwn) && !slices.Contains(runs.OwnFolders, entry.Name())
}

func (p pruner) carryOut(fate fate) error {
	if fate.spared != "" {
		p.Spared = append(p.Spared, Spared{Run: fate.run.Name, Reason: plain.Line(fate.spared, 400)})
	}

	if !fate.remove && !fate.removeLogs {
		return nil
	}

	for _, folder := range p.copies[fate.run] {
		if err := p.prune(folder, fate.remove); err != nil {
			return err
		}
	}

	if fate.remove {
		p.Kept--
	}

	return nil
}

// prune holds the run's lock, so that no resume begins meanwhile.
func (p pruner) prune(folder *runs.Run, whole bool) error {
	place, err := filepath.Rel(p.root.Name(), folder.Dir)
	if err != nil {
		return err
	}

	if !p.DryRun {
		lock := runs.Lock(folder.Dir)
		defer lock.Close()

		idle, err := lock.TryLock()
		if err != nil {
			return err
		}

		if !idle {
			return errors.New("a seatrial has begun to work in it; prune again later")
		}
	}

	if whole {
		return p.remove(place)
	}

	return p.removeLogs(place)
}

func (p pruner) remove(place string) error {
	size := p.sizeOf(place)

	if !p.DryRun {
		if err := p.root.Rename(place, runs.Trash); err != nil {
			return err
		}

		if err := p.emptyTrash(); err != nil {
			return err
		}

		p.removeEmptyParents(place)
	}

	p.Removed = append(p.Removed, filepath.ToSlash(place))
	p.Freed += size

	return nil
}

// removeEmptyParents takes a night's folder away with its last run.
func (p pruner) removeEmptyParents(place string) {
	for parent := filepath.Dir(place); parent != "."; parent = filepath.Dir(parent) {
		if p.root.Remove(parent) != nil {
			return
		}
	}
}

func (p pruner) emptyTrash() error {
	if p.DryRun {
		return nil
	}

	return p.root.RemoveAll(runs.Trash)
}

func (p pruner) removeLogs(place string) error {
	var freed int64

	for _, name := range runs.OwnFolders {
		path := filepath.Join(place, name)

		size := p.sizeOf(path)
		freed += size

		if size == 0 || p.DryRun {
			continue
		}

		if err := p.root.RemoveAll(path); err != nil {
			return err
		}
	}

	if freed > 0 {
		p.LogsRemoved = append(p.LogsRemoved, filepath.ToSlash(place))
		p.Freed += freed
	}

	return nil
}

// sizeOf follows no link. What cannot be read counts for nothing.
func (p pruner) sizeOf(place string) int64 {
	var size int64

	_ = filepath.Walk(filepath.Join(p.root.Name(), place), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}

		return nil
	})

	return size
}
