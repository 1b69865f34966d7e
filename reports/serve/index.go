package serve

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

const (
	resultFile   = "result.json"
	mostWarnings = 20
)

// index knows the folder's runs. It reads one again only when its files have changed.
type index struct {
	dir, orderBy string

	mu     sync.Mutex
	stamps map[string]stamp
	runs   map[string]*runs.Run
	seen   *snapshot
}

// stamp changes when a run has to be read again. That of a running run does not, since only its start is used.
type stamp struct {
	running         bool
	journal, result fileStamp
	// refusal says why the run is not read.
	refusal string
}

type fileStamp struct{ size, changed int64 }

// snapshot is the folder at one time. It is never changed.
type snapshot struct {
	series   []*trends.Series
	running  []*runs.Run
	warnings []string
}

func (x *index) current() (*snapshot, error) {
	x.mu.Lock()
	defer x.mu.Unlock()

	stamps, err := survey(x.dir)
	if err != nil {
		return nil, err
	}

	if x.seen != nil && maps.Equal(stamps, x.stamps) {
		return x.seen, nil
	}

	known := map[string]*runs.Run{}

	var reading errgroup.Group

	reading.SetLimit(runtime.GOMAXPROCS(0))

	for place, now := range stamps {
		if run := x.runs[place]; run != nil && x.stamps[place] == now {
			known[place] = run
			continue
		}

		run := new(runs.Run)
		known[place] = run

		reading.Go(func() error {
			*run = *x.read(place, now)
			return nil
		})
	}

	_ = reading.Wait() // each run holds its own flaw

	x.stamps = stamps
	x.runs = known
	x.seen = x.arrange()

	return x.seen, nil
}

func (x *index) read(place string, now stamp) *runs.Run {
	dir := filepath.Join(x.dir, filepath.FromSlash(place))
	if now.refusal != "" {
		return &runs.Run{Dir: dir, Name: place, Flaw: now.refusal}
	}

	run := runs.Read(dir)
	if place != "." {
		run.Name = place
	}

	return run
}

func (x *index) arrange() *snapshot {
	seen := &snapshot{}

	var ended []*runs.Run

	for _, place := range slices.Sorted(maps.Keys(x.runs)) {
		run := x.runs[place]

		switch {
		case !x.stamps[place].running:
			ended = append(ended, run)
		case run.Result == nil:
			delete(x.stamps, place) // its first event is still being written
		default:
			seen.running = append(seen.running, run)
		}
	}

	found, unreadable := runs.Sift(ended)

	for _, run := range unreadable {
		seen.warn(run.Name + " is left out: " + run.Flaw)
	}

	for _, run := range found {
		if run.Flaw != "" {
			seen.warn(run.Name + ": " + run.Flaw)
		}
	}

	seen.order(found, x.orderBy)

	if more := len(seen.warnings) - mostWarnings; more > 0 {
		seen.warnings = append(seen.warnings[:mostWarnings], fmt.Sprintf("and %d more", more))
	}

	return seen
}

func (s *snapshot) order(all []*runs.Run, label string) {
	if label == "" {
		s.series = trends.Of(all, 0)
		return
	}

	var labelled []*runs.Run

	for _, run := range all {
		if run.Labels[label] == "" {
			s.warn(run.Name + " is left out: it has no label " + label)
		} else {
			labelled = append(labelled, run)
		}
	}

	s.series = trends.InOrderOf(label, labelled, 0)
}

func (s *snapshot) warn(text string) { s.warnings = append(s.warnings, plain.Line(text, 400)) }

// neighbours returns the runs before and after one in its series. Either may be nil. A running run comes after all.
func (s *snapshot) neighbours(dir string) (before, after *trends.Run) {
	going := slices.IndexFunc(s.running, func(run *runs.Run) bool { return run.Dir == dir })

	for _, series := range s.series {
		if going >= 0 && willJoin(s.running[going], series) {
			return &series.Runs[len(series.Runs)-1], nil
		}

		at := slices.IndexFunc(series.Runs, func(run trends.Run) bool { return run.Dir == dir })

		if at > 0 {
			before = &series.Runs[at-1]
		}

		if at >= 0 && at+1 < len(series.Runs) {
			after = &series.Runs[at+1]
		}
	}

	return before, after
}

func willJoin(run *runs.Run, series *trends.Series) bool {
	return run.Scenario == series.Scenario && run.Underlay == series.Underlay && maps.Equal(run.Variant, series.Variant)
}

func (s *snapshot) going() []trends.Run {
	var all []trends.Run

	for _, run := range s.running {
		described := trends.Describe(run)
		described.Status = page.Running
		all = append(all, described)
	}

	return all
}

// survey finds the runs by their paths in the folder. It enters no link: what one leads to is either found anyway, or outside.
func survey(dir string) (map[string]stamp, error) {
	top, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer top.Close()

	stamps := map[string]stamp{}

	err = fs.WalkDir(top.FS(), ".", func(place string, entry fs.DirEntry, err error) error {
		_, inRun := stamps[path.Dir(place)]

		switch {
		case err != nil && place == ".":
			return err
		case errors.Is(err, fs.ErrNotExist): // it was pruned meanwhile
		case err != nil:
			stamps[place] = stamp{refusal: err.Error()}
		case !entry.IsDir():
		case entry.Name() == ".git", entry.Name() == runs.Trash, inRun && slices.Contains(runs.OwnFolders, entry.Name()):
			return fs.SkipDir
		default:
			if found, isRun := stampOf(top, place); isRun {
				stamps[place] = found
			}
		}

		return nil
	})

	return stamps, err
}

func stampOf(top *os.Root, place string) (found stamp, isRun bool) {
	journal, journalErr := stampFile(top, journalOf(place))
	result, resultErr := stampFile(top, path.Join(place, resultFile))

	switch err := errors.Join(journalErr, resultErr); {
	case err != nil:
		return stamp{refusal: err.Error()}, true
	case journal.size == 0 && result.size == 0:
		return stamp{}, false
	case result.size == 0 && isRunning(top, place):
		return stamp{running: true}, true
	default:
		return stamp{journal: journal, result: result}, true
	}
}

// stampFile returns nothing for a file that is missing, and an error for a link that leads out of the folder.
func stampFile(top *os.Root, name string) (fileStamp, error) {
	switch info, err := top.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return fileStamp{}, nil
	case err != nil:
		return fileStamp{}, err
	case !info.Mode().IsRegular():
		return fileStamp{}, fmt.Errorf("%s is not a plain file", name)
	default:
		return fileStamp{info.Size(), info.ModTime().UnixNano()}, nil
	}
}

// isRunning reports whether a runner holds the journal's lock. Asking takes the lock for an instant,
// which a runner must not meet: so a run that has ended is not asked, nor one that has yet to begin.
func isRunning(top *os.Root, place string) bool {
	if isPlainFile(top, path.Join(place, resultFile)) {
		return false
	}

	journal, err := top.Stat(journalOf(place))

	return err == nil && journal.Size() > 0 && runs.IsRunning(filepath.Join(top.Name(), filepath.FromSlash(place)))
}
