// Package harvest takes in what a command leaves on its host: the JUnit reports of a suite, and artifacts.
package harvest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	// What a command left is still fetched for so long after the try's time has run out.
	grace = 2 * time.Minute
	// Suites exit with this for failed cases. Any higher code may mean that cases were left out, as pytest's 2 does.
	casesFailedExit = 1
)

// Keys are the options of a step that runs a script.
type Keys struct {
	JUnit     *JUnit   `yaml:"junit" json:",omitzero" doc:"The JUnit XML that the script writes. The step fails if a case failed, or if the report is missing, cut short or older than the try."`
	Artifacts []string `yaml:"artifacts" as:"shell" json:",omitzero" doc:"Files, folders or globs to keep with the run, also after a failure."`
}

// JUnit says where a suite's reports are.
type JUnit struct {
	Path string `yaml:"path" short:"true" required:"true" as:"shell" doc:"A file, a folder of .xml files or a glob, from where the script starts."`
	Min  int    `yaml:"min" min:"1" doc:"The fewest cases that must have run. Skipped ones do not count (1)."`
}

// ExitError is a command that ended by itself, with the wrong exit code.
type ExitError struct {
	Code     int
	Expected []int
}

func (e ExitError) Error() string {
	codes := make([]string, len(e.Expected))
	for i, code := range e.Expected {
		codes[i] = strconv.Itoa(code)
	}

	return fmt.Sprintf("exit code %d, expected %s", e.Code, strings.Join(codes, " or "))
}

// Review reports a path that cannot be used.
func (k Keys) Review(r steps.Review) {
	if k.JUnit != nil {
		reviewPath(r, "junit", k.JUnit.Path)
	}

	for _, path := range k.Artifacts {
		reviewPath(r, "artifacts", path)
	}
}

func reviewPath(r steps.Review, key, path string) {
	switch {
	case strings.TrimSpace(path) == "":
		r.Errorf(key, "%s: expected a path, found none", key)
	case strings.ContainsAny(path, "\x00\n"):
		r.Errorf(key, "%s: expected one path, found several lines", key)
	case strings.Count(path, anyDepth) > 1:
		r.Errorf(key, "%s: expected at most one %s, found %q", key, anyDepth, path)
	}
}

// Around calls run, which makes the try, and then takes in what it left. It returns the try's error.
func (k Keys) Around(ctx context.Context, place Place, run func() error) error {
	if k.JUnit == nil && len(k.Artifacts) == 0 && place.Folder == "" {
		return run()
	}

	if k.JUnit != nil && place.Folder != "" {
		endTurn, err := takeTurn(ctx, place, k.JUnit.Path)
		if err != nil {
			return fmt.Errorf("junit: %w", err)
		}
		defer endTurn()
	}

	var before earlier

	if k.JUnit != nil {
		var err error

		before, err = lookBefore(ctx, place, k.JUnit.Path)
		if err != nil {
			return fmt.Errorf("junit: cannot look for earlier reports: %w", err)
		}
	}

	runErr := run()

	outOfReach := underlay.IsUnreachable(runErr) || errors.Is(runErr, underlay.ErrStillRunning)
	if outOfReach {
		return runErr
	}

	ctx, stop := withGrace(ctx)
	defer stop()

	switch interrupted := ctx.Err() != nil; {
	case interrupted && k.JUnit != nil:
		return cmp.Or(runErr, ctx.Err()) // the exit code alone is no pass
	case interrupted:
		return runErr
	}

	kept := newStore(place)

	if k.JUnit != nil {
		found := k.JUnit.collect(ctx, kept, before)
		runErr = found.judge(place.Env, max(k.JUnit.Min, 1), runErr)
	}

	kept.keepArtifacts(ctx, k.Artifacts)

	return runErr
}

// withGrace outlasts a timeout, after which a suite's files are most wanted, but not an interrupt.
func withGrace(ctx context.Context) (context.Context, func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))

	if errors.Is(ctx.Err(), context.Canceled) {
		cancel()
	}

	unwatch := context.AfterFunc(ctx, func() {
		defer cancel()

		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			select {
			case <-time.After(grace):
			case <-longer.Done():
			}
		}
	})

	return longer, func() {
		unwatch()
		cancel()
	}
}
