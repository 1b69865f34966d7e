package execute

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
)

const (
	// A suite goes into the journal in pieces, so that no line of it is large.
	casesPerEvent       = 1000
	mostListedArtifacts = 100
)

// artifactsName is the try's folder of artifacts, relative to the run's folder. It is named as its log is.
func (t try) artifactsName() string {
	return "artifacts/" + strings.TrimSuffix(strings.TrimPrefix(t.logName(), "logs/"), ".log")
}

func (a *attempt) artifactsDir() string {
	dir, _ := filepath.Abs(filepath.Join(a.executor.Dir, a.artifactsName())) // the folder has been opened by this path

	return dir
}

func (a *attempt) recordCases(cases []events.TestCase, onlyCasesFailed bool) {
	for piece := range slices.Chunk(cases, casesPerEvent) {
		a.executor.Journal.Append(events.Event{
			Type: events.Tested, Step: string(a.node.ID), Host: a.host, Cases: piece, OnlyCasesFailed: onlyCasesFailed,
		})
	}
}

// recordArtifacts lists what the action has put in its folder, if anything.
func (a *attempt) recordArtifacts() {
	kept := &events.Artifacts{Host: a.host, Folder: a.artifactsName()}

	// Most tries have no such folder.
	_ = fs.WalkDir(os.DirFS(a.artifactsDir()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
		case len(kept.Files) < mostListedArtifacts:
			kept.Files = append(kept.Files, name)
		default:
			kept.Omitted++
		}

		return nil
	})

	if len(kept.Files) > 0 {
		a.executor.Journal.Append(events.Event{Type: events.Kept, Step: string(a.node.ID), Host: a.host, Artifacts: kept})
	}
}
