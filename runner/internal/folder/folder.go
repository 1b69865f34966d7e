// Package folder writes the reports in a run's folder, all of which are made from its journal.
package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/cucumber"
	"github.com/seatrial/seatrial/reports/html"
	"github.com/seatrial/seatrial/reports/junit"
	"github.com/seatrial/seatrial/reports/markdown"
)

// Diagnostics is the subfolder of what was collected at a failure.
const Diagnostics = "diagnostics"

const (
	resultFile   = "result.json"
	junitFile    = "junit.xml"
	cucumberFile = "cucumber.json"
	htmlFile     = "report.html"
	markdownFile = "summary.md"
)

// Check says why a folder is not a run's.
func Check(dir string) error {
	info, err := os.Stat(filepath.Join(dir, events.FileName))
	if err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("expected the folder of a run, found no %s in %s", events.FileName, dir)
	}

	return nil
}

// WriteReports writes every report of a result. result.json comes last, so that it stands for all.
func WriteReports(dir string, result *reports.Result) error {
	var errs []error

	if slices.ContainsFunc(result.Steps, func(step reports.Step) bool { return step.Case != nil }) {
		errs = append(errs, writeReport(filepath.Join(dir, cucumberFile), result, cucumber.Write))
	}

	errs = append(errs, writePages(dir))
	errs = append(errs, writeReport(filepath.Join(dir, junitFile), result, junit.Write))
	errs = append(errs, writeReport(filepath.Join(dir, resultFile), result, writeResult))

	return errors.Join(errs...)
}

func writeReport(path string, result *reports.Result, write func(io.Writer, *reports.Result) error) error {
	return atomicfile.Stream(path, 0o644, func(w io.Writer) error { return write(w, result) })
}

// writePages writes the reports that are for people.
func writePages(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, Diagnostics), 0o755); err != nil {
		return err
	}

	return errors.Join(writePage(dir, htmlFile, html.Write), writePage(dir, markdownFile, markdown.Write))
}

// writePage does not wait for the disk, since the journal can make the page again.
func writePage(dir, name string, write func(w io.Writer, dir string) error) error {
	file, err := os.CreateTemp(dir, "."+name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())

	if err := errors.Join(write(file, dir), file.Chmod(0o644), file.Close()); err != nil {
		return err
	}

	return os.Rename(file.Name(), filepath.Join(dir, name))
}

// RemoveReports keeps a crash after a resume from leaving the earlier verdict on show.
func RemoveReports(dir string) error {
	for _, name := range []string{resultFile, junitFile, cucumberFile, htmlFile, markdownFile} {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}

	return nil
}

// Rebuild writes the reports again. For a run that is still going it writes only the pages for people, and live is set.
func Rebuild(dir string) (result *reports.Result, live bool, err error) {
	if err := Check(dir); err != nil {
		return nil, false, err
	}

	lock := flock.New(filepath.Join(dir, events.FileName))

	idle, err := lock.TryLock()
	if err != nil {
		return nil, false, err
	}
	defer lock.Close()

	result, err = reports.Read(dir)
	if err != nil {
		return nil, false, err
	}

	if !idle {
		return result, true, writePages(dir)
	}

	return result, false, WriteReports(dir, result)
}
