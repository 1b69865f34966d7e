package runs

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/events"
)

// Scan finds the runs at any depth of a folder, the oldest first. Copies of one
// run count once. unreadable holds the folders of which nothing can be said.
func Scan(dir string) (found, unreadable []*Run, err error) {
	all, err := Find(dir)
	found, unreadable = Sift(all)

	return found, unreadable, err
}

// Find reads every run's folder at any depth of a folder, copies and links included.
func Find(dir string) ([]*Run, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}

	s := search{top: dir, followed: map[string]bool{}}
	s.walk(dir)

	var reading errgroup.Group
	reading.SetLimit(2 * runtime.GOMAXPROCS(0))

	for i, place := range s.found {
		if place.Flaw != "" {
			continue
		}

		reading.Go(func() error {
			run := Read(place.Dir)
			run.Name = place.Name
			run.Linked = place.Linked
			s.found[i] = run

			return nil
		})
	}

	return s.found, reading.Wait()
}

// Sift returns each run once, the oldest first, and apart the folders of which nothing can be said.
func Sift(all []*Run) (found, unreadable []*Run) {
	places := map[string]int{}

	for _, run := range all {
		switch i, copied := places[run.id]; {
		case run.Result == nil:
			unreadable = append(unreadable, run)
		case !copied || run.id == "":
			places[run.id] = len(found)
			found = append(found, run)
		case run.journalSize > found[i].journalSize:
			found[i] = run
		}
	}

	slices.SortFunc(found, func(a, b *Run) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Name, b.Name)) })

	return found, unreadable
}

type search struct {
	top      string
	found    []*Run
	followed map[string]bool
	// links counts those that lead to where the search is.
	links int
}

// OwnFolders are those that a run makes in its folder.
var OwnFolders = []string{"logs", "diagnostics", "downloads", "artifacts"}

// Trash is where prune moves a run before it removes it, so that no half of a run is ever found.
const Trash = ".seatrial-pruned"

func (s *search) walk(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.add(dir, err.Error())

		return
	}

	isRun := looksLikeARun(entries)
	if isRun {
		s.add(dir, "")
	}

	// Links come last, so that a run is known by its own name and not as "latest".
	var links []string

	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())

		switch {
		case entry.Name() == ".git", entry.Name() == Trash, isRun && slices.Contains(OwnFolders, entry.Name()):
		case entry.IsDir():
			s.walk(path)
		case entry.Type()&fs.ModeSymlink != 0:
			links = append(links, path)
		}
	}

	for _, link := range links {
		s.follow(link, isRun)
	}
}

// follow takes a link that leads nowhere for a run that cannot be read, unless it is a file of a run.
func (s *search) follow(link string, inRun bool) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		if !inRun {
			s.add(link, "it is a link that leads nowhere: "+err.Error())
		}

		return
	}

	if info, err := os.Stat(target); err == nil && info.IsDir() && !s.followed[target] {
		s.followed[target] = true

		s.links++
		s.walk(link)
		s.links--
	}
}

func (s *search) add(dir, flaw string) {
	run := &Run{Dir: dir, Name: filepath.Base(dir), Flaw: flaw, Linked: s.links > 0}

	if name, err := filepath.Rel(s.top, dir); err == nil && name != "." {
		run.Name = filepath.ToSlash(name)
	}

	s.found = append(s.found, run)
}

// looksLikeARun also knows a run's folder whose files were compressed, renamed or lost.
func looksLikeARun(entries []fs.DirEntry) bool {
	has := func(prefix string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), prefix) })
	}

	return has(events.FileName) || has(resultFile) || has("report.html") && has("junit.xml") || has("logs") && has("diagnostics")
}
