package report

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/story"
)

const (
	mostCases    = 50
	leadingCases = 10
	mostFolders  = 10
	traceBytes   = 2 << 10
)

// suite is a step's JUnit cases: a count of each status, and the first that did not pass.
type suite struct {
	Total   int
	Tallies []tally
	Bad     []testCase
	MoreBad int
}

type testCase struct {
	Status                    events.Status
	Name, Host, Reason, Trace string
}

// artifacts is the files that a step kept, in a folder for each host.
type artifacts struct {
	Folders []keptFolder
	More    int
}

type keptFolder struct {
	Host, Path string
	Files      []keptFile
	More       int
}

type keptFile struct{ Name, Path string }

func isBadCase(one reports.TestCase) bool { return one.Status.Bad() }

func suiteOf(a *story.Action, most int) *suite {
	if len(a.Cases) == 0 {
		return nil
	}

	shown := &suite{Total: len(a.Cases)}
	counts := map[events.Status]int{}

	for i := range a.Cases {
		one := &a.Cases[i]
		counts[one.Status]++

		switch {
		case !one.Status.Bad():
		case len(shown.Bad) < min(most, mostCases):
			shown.Bad = append(shown.Bad, describeCase(one, len(a.Hosts) > 1))
		default:
			shown.MoreBad++
		}
	}

	// A case's error is the test's own, and no lab error.
	counts[events.Failed] += counts[events.Error]

	for _, status := range []events.Status{events.Failed, events.Passed, events.Skipped} {
		if counts[status] > 0 {
			shown.Tallies = append(shown.Tallies, tally{status, counts[status]})
		}
	}

	return shown
}

func describeCase(one *reports.TestCase, withHost bool) testCase {
	reason, trace, _ := strings.Cut(plain.Text(one.Message), "\n")
	shown := testCase{Status: events.Failed, Name: plain.Line(one.FullName(), 200), Reason: plain.Line(reason, 200), Trace: cut(trace, traceBytes)}

	if withHost {
		shown.Host = plain.Line(one.Host, 80)
	}

	return shown
}

// Leading returns the suite for the top of the page.
func (s suite) Leading() suite {
	kept := min(len(s.Bad), leadingCases)
	s.MoreBad += len(s.Bad) - kept
	s.Bad = s.Bad[:kept]

	return s
}

// artifactsOf lists so many files of each of so many hosts, those that failed first.
func artifactsOf(a *story.Action, each shares) *artifacts {
	if len(a.Artifacts) == 0 {
		return nil
	}

	failed := map[string]bool{}
	for _, host := range a.Hosts {
		failed[host.Name] = host.Status.Bad()
	}

	shown := &artifacts{}

	for _, wantsFailed := range []bool{true, false} {
		for _, kept := range a.Artifacts {
			switch {
			case failed[kept.Host] != wantsFailed || !filepath.IsLocal(kept.Folder):
			case len(shown.Folders) < min(each.folders, mostFolders):
				shown.Folders = append(shown.Folders, listFolder(kept, each.files))
			default:
				shown.More++
			}
		}
	}

	return shown
}

func listFolder(kept reports.Artifacts, most int) keptFolder {
	listed := kept.Files[:min(len(kept.Files), most)]
	folder := keptFolder{Host: plain.Line(kept.Host, 80), Path: kept.Folder + "/", More: kept.Omitted + len(kept.Files) - len(listed)}

	for _, name := range listed {
		if filepath.IsLocal(name) {
			folder.Files = append(folder.Files, keptFile{plain.Line(name, 120), path.Join(kept.Folder, name)})
		}
	}

	return folder
}
