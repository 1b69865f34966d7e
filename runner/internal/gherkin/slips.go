package gherkin

import (
	"regexp"
	"slices"
	"strings"

	messages "github.com/cucumber/messages/go/v34"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/suggest"
)

var (
	headings = []string{"Background", "Scenario", "Scenario Outline", "Scenario Template", "Examples"}

	outlinePlaceholder = regexp.MustCompile(`<([\pL_](?:[\pL\d_ .-]*[\pL\d_])?)>`)
	// printedInBrackets is what kubectl and web servers print, and a check may well look for.
	printedInBrackets = []string{"none", "nil", "pending", "unknown", "invalid", "html", "head", "body", "title"}
)

// proseLine is a line of a description.
type proseLine struct {
	diag.Position
	text string
}

// slips finds the mistakes that Gherkin takes in silence, and that make a test vanish or look for the wrong thing.
type slips struct {
	path     string
	lines    []string
	problems *diag.List
	// prose is the descriptions that belong to no Scenario, which only a grammar can judge.
	prose []proseLine
}

// checkSlips warns of what it finds, and returns the prose of the Feature, its Rules and its Examples.
func checkSlips(path, text string, feature *messages.Feature, problems *diag.List) []proseLine {
	s := &slips{path: path, lines: strings.Split(text, "\n"), problems: problems}
	s.description(feature.Location, feature.Description)

	for _, child := range feature.Children {
		s.scenario(child.Scenario)

		if child.Rule != nil {
			s.description(child.Rule.Location, child.Rule.Description)
			for _, inner := range child.Rule.Children {
				s.scenario(inner.Scenario)
			}
		}
	}

	return s.prose
}

func (s *slips) at(location *messages.Location) diag.Position {
	return diag.Position{File: s.path, Line: int(location.Line)}
}

// description reads the text under a heading, where a misspelt heading ends up with all its sentences.
func (s *slips) description(heading *messages.Location, description string) {
	at := s.at(heading)

	for text := range strings.Lines(description) {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}

		at.Line += 1 + slices.IndexFunc(s.lines[at.Line:], func(line string) bool { return strings.TrimSpace(line) == text })
		s.prose = append(s.prose, proseLine{at, text})

		word, _, hasColon := strings.Cut(text, ":")
		meant := suggest.Nearest(word, headings)
		if hasColon && meant != "" && !nearHeading.MatchString(text) {
			s.problems.Warnf(at, "%.100q is read as a description, so what stands under it is not run; did you mean %s:?", text, meant)
		}
	}
}

func (s *slips) scenario(scenario *messages.Scenario) {
	if scenario == nil {
		return
	}

	isOutline := strings.Contains(scenario.Keyword, "Outline") || strings.Contains(scenario.Keyword, "Template")
	if isOutline && len(scenario.Examples) == 0 {
		s.placeholders(scenario.Steps, nil)
	}

	for _, examples := range scenario.Examples {
		s.description(examples.Location, examples.Description)

		if len(examples.TableBody) > 0 {
			s.placeholders(scenario.Steps, cellsOf(examples.TableHeader))
		} else if len(scenario.Examples) > 1 {
			s.problems.Warnf(s.at(examples.Location), "these Examples have no row under their column names, so nothing is run for them")
		}
	}
}

// placeholders finds a <name> that no column fills.
func (s *slips) placeholders(sentences []*messages.Step, columns []string) {
	for _, sentence := range sentences {
		text := allTextOf(sentence)

		for _, match := range outlinePlaceholder.FindAllStringSubmatch(text, -1) {
			name := match[1]
			hint := suggest.Hint(name, columns)

			isText := slices.Contains(printedInBrackets, name) || strings.Contains(text, "</"+name+">") || strings.Contains(text, "<<"+name)
			if !slices.Contains(columns, name) && !isText {
				s.problems.Warnf(s.at(sentence.Location), "no column of the Examples is named %.100q, so <%.100s> stays as it is%s", name, name, hint)
			}
		}
	}
}

func allTextOf(sentence *messages.Step) string {
	parts := []string{sentence.Text}

	if sentence.DocString != nil {
		parts = append(parts, sentence.DocString.Content)
	}
	if sentence.DataTable != nil {
		for _, row := range sentence.DataTable.Rows {
			parts = append(parts, cellsOf(row)...)
		}
	}

	return strings.Join(parts, "\n")
}

func cellsOf(row *messages.TableRow) []string {
	var cells []string
	for _, cell := range row.Cells {
		cells = append(cells, cell.Value)
	}

	return cells
}
