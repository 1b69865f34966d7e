package harvest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/junitxml"
)

const (
	// mostReportBytes holds for all the reports of a try.
	mostReportBytes = 256 << 20
	// A file system may round a file's time down by so many seconds.
	coarsestFileTime = 2
	namedCases       = 3
	namedFaults      = 3
	reportsInFolder  = "*.xml"
)

// earlier is the host before the command started. All times are by the host's own clock, so its skew does not matter.
type earlier struct {
	Now int64
	// Recent has the times of the reports that were there, and that their time alone would not show to be old.
	Recent map[string]int64
}

// lookBefore gives a try that attaches after a crash what the first look saw.
func lookBefore(ctx context.Context, place Place, pattern string) (earlier, error) {
	stored, err := place.Env.Remember("junit", func() (string, error) {
		before, err := look(ctx, place, pattern)
		if err != nil {
			return "", err
		}

		text, err := json.Marshal(before)

		return string(text), err
	})
	if err != nil {
		return earlier{}, err
	}

	var before earlier

	err = json.Unmarshal([]byte(stored), &before)

	return before, err
}

func look(ctx context.Context, place Place, pattern string) (earlier, error) {
	found, err := place.list(ctx, listCommand(pattern), reportsInFolder)
	if err != nil {
		return earlier{}, err
	}

	before := earlier{Now: found.now, Recent: map[string]int64{}}

	for _, one := range found.files {
		if one.written >= found.now-coarsestFileTime {
			before.Recent[one.inode] = one.written
		}
	}

	// Times are in seconds, and a report that is written anew must get another.
	if slices.ContainsFunc(found.files, func(one file) bool { return one.written >= found.now }) {
		err = wait.Sleep(ctx, 1100*time.Millisecond)
	}

	return before, err
}

// whyOld returns "" for a file that the try has written.
func (e earlier) whyOld(one file) string {
	if written, was := e.Recent[one.inode]; was && written == one.written {
		return "it was there before, and has not been written since"
	}

	if age := e.Now - one.written; age > coarsestFileTime {
		return fmt.Sprintf("it was written %s before, by the host's clock", plain.Duration(time.Duration(age)*time.Second))
	}

	return ""
}

// suite is what a try's reports say.
type suite struct {
	junitxml.Reader
	// faults say why the reports do not tell the whole story.
	faults []error
}

func (s *suite) faultf(format string, args ...any) {
	s.faults = append(s.faults, fmt.Errorf(format, args...))
}

func (j *JUnit) collect(ctx context.Context, kept *store, before earlier) *suite {
	result := &suite{Reader: junitxml.Reader{Mask: kept.Env.Masked}}

	found, err := kept.list(ctx, listCommand(j.Path), reportsInFolder)

	switch {
	case err != nil:
		result.faultf("cannot look for %s: %w", j.Path, err)
	case found.complaint != "":
		result.faultf("cannot look for %s: %s", j.Path, found.complaint)
	case len(found.files) == 0:
		result.faultf("expected a report at %s, found no such file%s", j.Path, hintAtPath(j.Path))
	}

	take := func(one file, content io.Reader) { result.read(kept, one, content) }
	failed := func(one file, err error) {
		result.faults = slices.Insert(result.faults, 0, fmt.Errorf("%s: %w", one.name, err))
	}

	if err := kept.fetch(ctx, result.choose(kept.Place, found.files, before), take, failed); err != nil {
		result.faults = slices.Insert(result.faults, 0, fmt.Errorf("cannot fetch %s: %w", j.Path, err))
	}

	return result
}

func hintAtPath(pattern string) string {
	if strings.ContainsAny(pattern[:1], "/~$") {
		return ""
	}

	return " (a relative path starts where the script starts, whatever cd it makes)"
}

// choose returns the reports to read. An old one among new ones is a fault too: a part of the suite may not have run.
func (s *suite) choose(place Place, files []file, before earlier) []file {
	var chosen []file
	var bytes int64

	seen := map[string]bool{}

	for _, one := range files {
		if why := before.whyOld(one); why != "" {
			s.faultf("%s is older than this try: %s", place.shortName(one.name), why)
		} else if !seen[one.inode] {
			seen[one.inode] = true
			bytes += one.size
			chosen = append(chosen, one)
		}
	}

	if bytes > mostReportBytes {
		s.faultf("expected at most %d MiB of reports, found %d", mostReportBytes>>20, (bytes+1<<20-1)>>20)

		return nil
	}

	return chosen
}

// read parses a report as it is, while a masked copy goes among the artifacts.
func (s *suite) read(kept *store, one file, content io.Reader) {
	reader, writer := io.Pipe()
	stored := make(chan struct{})

	go func() {
		defer close(stored)

		kept.keep(one, reader)
	}()

	content = io.TeeReader(content, writer)

	if err := s.Read(content); err != nil {
		s.faultf("%s: %w", kept.shortName(one.name), err)
	}

	_, _ = io.Copy(io.Discard, content) // the transfer reports its own errors
	_ = writer.Close()

	<-stored
}

// judge records the cases, and returns the error of the try, whose command has ended with runErr.
func (s *suite) judge(env *steps.Env, least int, runErr error) error {
	counts := events.CountCases(s.Cases)

	if len(s.faults) == 0 && counts.Ran() < least {
		s.faultf("expected at least %s to run, found %d%s", plain.Count(least, "case"), counts.Ran(), besides(counts.Skipped))
	}

	exit, exited := errors.AsType[ExitError](runErr)
	endedAsSuitesDo := runErr == nil || exited && exit.Code <= casesFailedExit

	if env.Tested != nil {
		env.Tested(s.Cases, counts.Bad > 0 && len(s.faults) == 0 && endedAsSuitesDo)
	}

	if counts.Bad == 0 && len(s.faults) == 0 {
		return runErr
	}

	account := "junit: " + strings.Join(s.findings(counts), "; ")

	switch {
	case runErr != nil && counts.Bad > 0 && endedAsSuitesDo:
		return fmt.Errorf("%s; %w", account, runErr)
	case runErr != nil:
		return fmt.Errorf("%w; %s", runErr, account)
	case counts.Bad == 0:
		// Only then may a host that was lost make a lab error of it.
		return accountError{account: account, cause: s.faults[0]}
	default:
		return errors.New(account)
	}
}

type accountError struct {
	account string
	cause   error
}

func (e accountError) Error() string { return e.account }
func (e accountError) Unwrap() error { return e.cause }

func besides(skipped int) string {
	if skipped == 0 {
		return ""
	}

	return fmt.Sprintf(", besides %d skipped", skipped)
}

func (s *suite) findings(counts events.CaseCounts) []string {
	var findings []string

	for _, test := range s.Cases {
		if test.Status.Bad() && len(findings) < namedCases {
			findings = append(findings, test.Headline())
		}
	}

	if counts.Bad > 0 {
		findings[0] = fmt.Sprintf("%d of %s failed: %s", counts.Bad, plain.Count(counts.Ran(), "case"), findings[0])
	}

	if counts.Bad > namedCases {
		findings = append(findings, fmt.Sprintf("and %d more", counts.Bad-namedCases))
	}

	for _, fault := range s.faults[:min(len(s.faults), namedFaults)] {
		findings = append(findings, fault.Error())
	}

	if len(s.faults) > namedFaults {
		findings = append(findings, fmt.Sprintf("and %d more", len(s.faults)-namedFaults))
	}

	return findings
}
