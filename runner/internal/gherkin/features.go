package gherkin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/cucumber/godog"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/smallfile"
)

const (
	largestFeature = 1 << 20
	mostSentences  = 250_000
)

// Scenario is a Scenario, or one row of an outline, with its Background.
type Scenario struct {
	diag.Position
	Feature, Name string
	Tags          []string
	// Deployment is the file that its first sentence names, if any.
	Deployment diag.Position
	DeployFile string
	Sentences  []Said
	// Prose is its description and its Background's.
	Prose string
	// Selected says whether the tag expression matches.
	Selected bool

	// fileProse is the descriptions that belong to no Scenario. A file's first Scenario holds them.
	fileProse []proseLine
}

var (
	tagExpression = regexp.MustCompile(`^\s*~?@?[^\s&,~@]+\s*((&&|,)\s*~?@?[^\s&,~@]+\s*)*$`)
	parseError    = regexp.MustCompile(`\((\d+):\d+\): (.*)`)
)

// Read returns a feature's Scenarios. tags is in godog's syntax.
func Read(path, tags string, problems *diag.List) []Scenario {
	// godog panics on an expression with an empty part.
	if tags != "" && !tagExpression.MatchString(tags) {
		problems.Errorf(diag.Position{}, "--tags: expected tags joined by && or commas, with ~ for not, such as \"@smoke && ~@slow\"; found %q", tags)
		return nil
	}
	text, err := smallfile.Text(path, largestFeature)
	if err == nil && expansion(text) > mostSentences {
		err = fmt.Errorf("its outlines and its Background may expand to %d lines, and they make more", mostSentences)
	}
	if bad, ok := errors.AsType[*smallfile.EncodingError](err); ok {
		problems.Errorf(diag.Position{File: path, Line: bad.Line}, "%v", err)
		return nil
	} else if err != nil {
		problems.Errorf(diag.Position{File: path, Line: 1}, "%v", err)
		return nil
	}
	all, selected := expand(path, text, "", problems), map[int]bool{}
	for _, s := range expand(path, text, tags, problems) {
		selected[s.Line] = true
	}
	for i := range all {
		all[i].Selected = selected[all[i].Line]
	}
	return all
}

var scenarioStart = regexp.MustCompile(`(?m)^\s*(Scenario|Example\b)`)

// expansion bounds the lines that godog will make, before it does.
func expansion(text string) (total int) {
	parts := scenarioStart.Split(text, -1)
	background := 0
	for i, part := range parts {
		rows := strings.Count(strings.ReplaceAll(strings.ReplaceAll(part, " ", ""), "\t", ""), "\n|")
		lines := strings.Count(part, "\n") - rows + len(part)/1000
		if total += (rows + 1) * (lines + background); i == 0 {
			background = lines + rows
		}
	}
	return total
}

// expand gives godog one file at a time, since it drops a second of the same name without a word.
func expand(path, text, tags string, problems *diag.List) []Scenario {
	const name = "the.feature"
	options := &godog.Options{Strict: true, Tags: tags, Paths: []string{name}, FS: fstest.MapFS{name: {Data: []byte(text)}}}
	features, err := godog.TestSuite{Options: options}.RetrieveFeatures()
	if err != nil {
		match := parseError.FindStringSubmatch(err.Error())
		if match == nil {
			match = []string{"", "1", err.Error()}
		}
		line, _ := strconv.Atoi(match[1])
		problems.Errorf(diag.Position{File: path, Line: line}, "bad Gherkin: %s", match[2])
		return nil
	}
	var all []Scenario
	var prose []proseLine
	for _, feature := range features {
		if tags == "" {
			prose = checkSlips(path, text, feature.Feature, problems)
			checkOutlines(path, feature.Feature.Children, feature.Pickles, problems)
			checkHeadings(diag.Position{File: path, Line: int(feature.Feature.Location.Line)}, feature.Feature.Description, problems)
		}
		for _, pickle := range feature.Pickles {
			written := feature.FindScenario(pickle.AstNodeIds[0])
			s := Scenario{Position: diag.Position{File: path, Line: int(written.Location.Line)}, Feature: feature.Feature.Name, Name: cmp.Or(pickle.Name, "Scenario")}
			if s.Prose = written.Description; feature.FindBackground(written.Id) != nil {
				s.Prose += "\n" + feature.FindBackground(written.Id).Description
			}
			checkHeadings(s.Position, s.Prose, problems)
			if len(pickle.AstNodeIds) > 1 {
				_, row := feature.FindExample(pickle.AstNodeIds[1])
				s.Line = int(row.Location.Line)
				if pickle.Name == written.Name {
					s.Name += " (" + strings.Join(cellsOf(row), ", ") + ")"
				}
			}
			for _, tag := range pickle.Tags {
				s.Tags = append(s.Tags, tag.Name)
			}
			for _, step := range pickle.Steps {
				source := feature.FindStep(step.AstNodeIds[0])
				said := SaidIn(step)
				said.Keyword, said.Line = source.Keyword, int(source.Location.Line)
				s.add(said, problems)
			}
			if len(s.Sentences) == 0 {
				problems.Errorf(s.Position, "the Scenario has no sentence to run")
			}
			all = append(all, s)
		}
	}

	if len(all) > 0 {
		all[0].fileProse = prose
	}

	return all
}

// checkOutlines finds an outline without rows, which would vanish without a word.
func checkOutlines(path string, children []*messages.FeatureChild, pickles []*messages.Pickle, problems *diag.List) {
	expanded := map[string]bool{}
	for _, pickle := range pickles {
		expanded[pickle.AstNodeIds[0]] = true
	}
	check := func(written *messages.Scenario) {
		if written != nil && !expanded[written.Id] {
			problems.Errorf(diag.Position{File: path, Line: int(written.Location.Line)}, "the outline has no row of examples")
		}
	}
	for _, child := range children {
		if check(child.Scenario); child.Rule != nil {
			for _, inner := range child.Rule.Children {
				check(inner.Scenario)
			}
		}
	}
}

func (s *Scenario) add(said Said, problems *diag.List) {
	at := diag.Position{File: s.File, Line: said.Line}
	switch match := DeployedPattern.FindStringSubmatch(said.Text); {
	case match == nil:
		s.Sentences = append(s.Sentences, said)
	case len(s.Sentences) > 0 || s.DeployFile != "":
		problems.Errorf(at, "the lab is deployed once, so this must be the first sentence")
	case filepath.IsAbs(match[1]):
		s.Deployment, s.DeployFile = at, match[1]
	default:
		s.Deployment, s.DeployFile = at, filepath.Join(filepath.Dir(s.File), match[1])
	}
}

// SaidIn returns a step of godog's with its argument.
func SaidIn(step *godog.Step) Said {
	said := Said{Text: step.Text, Then: step.Type == messages.PickleStepType_OUTCOME}
	if argument := step.Argument; argument != nil && argument.DocString != nil {
		said.DocString = &argument.DocString.Content
	} else if argument != nil && argument.DataTable != nil {
		for _, row := range argument.DataTable.Rows {
			var cells []string
			for _, cell := range row.Cells {
				cells = append(cells, cell.Value)
			}
			said.Table = append(said.Table, cells)
		}
	}
	return said
}

// IsFeature reports whether a file is Gherkin.
func IsFeature(path string) bool { return strings.EqualFold(filepath.Ext(path), ".feature") }
