// Package suite makes runs of files and folders: it finds the scenarios, says which files
// it leaves out, and schedules the runs. It knows plans only through the functions that it is handed.
package suite

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/runner/internal/gherkin"
)

// file is a file to run.
type file struct {
	path string
	// inFolder says that the user named only its folder.
	inFolder bool
}

// finder turns folders into files.
type finder struct {
	// hasSteps renders and loads a file whose text does not tell.
	hasSteps func(path string) bool
	files    []file
	leftOut  LeftOut
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

func hasExtension(path string) bool { return gherkin.IsFeature(path) || isYAML(path) }

// IsFolder reports whether a path stands for the scenarios under it.
func IsFolder(path string) bool {
	info, err := os.Stat(path)

	return err == nil && info.IsDir()
}

func (f *finder) leaveOut(path string, why Reason) {
	f.leftOut = append(f.leftOut, Omission{path, why})
}

// walk adds the scenarios under a folder, in the order of their paths.
func (f *finder) walk(folder string) error {
	// The separator makes WalkDir enter a link that the user has named.
	root := folder + string(filepath.Separator)

	// results is the last run's folder that was entered. Its logs and reports are not named one by one.
	results := ""

	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == root:
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			f.nameHidden(path)
			return filepath.SkipDir
		case entry.IsDir() && isRunFolder(path):
			f.leaveOut(path, RunFolder)
			results = path + string(filepath.Separator)
		case entry.IsDir():
		case results != "" && strings.HasPrefix(path, results) && !hasExtension(path):
		default:
			f.consider(path)
		}

		return nil
	})
}

func isRunFolder(path string) bool {
	_, err := os.Stat(filepath.Join(path, "events.jsonl"))

	return err == nil
}

func (f *finder) consider(path string) {
	info, err := os.Stat(path)

	switch {
	case err != nil && hasExtension(path):
		// A broken link is kept, so that it fails the suite and is not missed.
		f.files = append(f.files, file{path, true})
	case err == nil && info.IsDir():
		f.leaveOut(path, LinkedFolder)
	case err != nil || !info.Mode().IsRegular():
		f.leaveOut(path, OtherFile)
	case gherkin.IsFeature(path), isYAML(path) && isScenario(path, f.hasSteps):
		f.files = append(f.files, file{path, true})
	case isYAML(path):
		f.leaveOut(path, NoSteps)
	case looksRunnable(path):
		f.leaveOut(path, WrongExtension)
	default:
		f.leaveOut(path, OtherFile)
	}
}

// nameHidden names the scenarios of a hidden folder, or else the folder.
func (f *finder) nameHidden(folder string) {
	if slices.Contains([]string{".git", ".seatrial"}, filepath.Base(folder)) {
		return
	}

	before := len(f.leftOut)

	// What cannot be read here is not run anyway.
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		mayRun := err == nil && entry.Type().IsRegular() && hasExtension(path)
		if mayRun && looksRunnable(path) {
			f.leaveOut(path, Hidden)
		}
		return nil
	})

	if len(f.leftOut) == before {
		f.leaveOut(folder, Hidden)
	}
}
