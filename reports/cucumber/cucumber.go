// Package cucumber writes the Scenarios of a run as Cucumber JSON.
package cucumber

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/unique"
)

type feature struct {
	URI      string     `json:"uri"`
	ID       string     `json:"id"`
	Keyword  string     `json:"keyword"`
	Name     string     `json:"name"`
	Elements []*element `json:"elements"`
}

type element struct {
	ID      string `json:"id"`
	Keyword string `json:"keyword"`
	Type    string `json:"type"`
	Name    string `json:"name"`
	Line    int    `json:"line"`
	Tags    []tag  `json:"tags,omitempty"`
	Steps   []step `json:"steps"`
}

type tag struct {
	Name string `json:"name"`
}

type step struct {
	Keyword string `json:"keyword"`
	Name    string `json:"name"`
	Line    int    `json:"line"`
	Result  struct {
		Status      string `json:"status"`
		Nanoseconds int64  `json:"duration"`
		Message     string `json:"error_message,omitempty"`
	} `json:"result"`
}

// Write writes a feature for each file. A Scenario that the run never reached
// has its first step failed, or a reader of this file alone would see no failure.
func Write(w io.Writer, result *reports.Result) error {
	features, elements := []*feature{}, map[string]*element{}
	for _, action := range result.Steps {
		if action.Case == nil {
			continue
		}
		file, line := split(action.Case.Source)
		at := slices.IndexFunc(features, func(f *feature) bool { return f.URI == file })
		if at < 0 {
			at, features = len(features), append(features, &feature{URI: file, Keyword: "Feature", Name: action.Case.Feature})
		}
		e := elements[action.Case.ID]
		if e == nil {
			e = &element{Keyword: "Scenario", Type: "scenario", Name: action.Case.Name, Line: line}
			for _, name := range action.Case.Tags {
				e.Tags = append(e.Tags, tag{name})
			}
			elements[action.Case.ID], features[at].Elements = e, append(features[at].Elements, e)
			if action.Status == events.NotRun {
				action.Status, action.Message = events.Failed, "not run: "+result.Message
			}
		}
		e.Steps = append(e.Steps, stepOf(action))
	}

	identify(features)

	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(features)
}

// identify gives each feature and each Scenario an id of its own, and the Scenarios of a feature names of their own.
func identify(features []*feature) {
	var featureIDs, elementIDs []*string

	for _, f := range features {
		f.ID = slug(f.Name)
		featureIDs = append(featureIDs, &f.ID)
	}
	unique.Rename(featureIDs, "%s-%d")

	for _, f := range features {
		var names []*string
		for _, e := range f.Elements {
			e.ID = f.ID + ";" + slug(e.Name)
			elementIDs = append(elementIDs, &e.ID)
			names = append(names, &e.Name)
		}
		unique.Rename(names, "%s (%d)")
	}
	unique.Rename(elementIDs, "%s-%d")
}

func stepOf(action reports.Step) step {
	s := step{Keyword: cmp.Or(action.Keyword, "* "), Name: action.Description}
	_, s.Line = split(action.Source)
	s.Result.Status, s.Result.Nanoseconds, s.Result.Message = "skipped", int64(action.Duration*1e9), action.Message
	if action.Status == events.Passed {
		s.Result.Status = "passed"
	} else if action.Status.Bad() {
		s.Result.Status = "failed"
	}
	return s
}

func split(source string) (file string, line int) {
	at := strings.LastIndex(source, ":")
	if line, err := strconv.Atoi(source[at+1:]); err == nil && at >= 0 {
		return source[:at], line
	}
	return source, 0
}

func slug(name string) string { return strings.Join(strings.Fields(strings.ToLower(name)), "-") }
