package gherkin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

// Gherkin takes whatever follows a heading and is no keyword for a description, so a slip there is never run.
var (
	nearKeyword = regexp.MustCompile(`(?i)^\PL*(given|when|then|and|but)\b`)
	nearHeading = regexp.MustCompile(`(?im)^[^\pL\n]*(background|scenario(\PL+outline)?)[^\pL\n]*:.*`)
)

func checkHeadings(at diag.Position, description string, problems *diag.List) {
	if line := nearHeading.FindString(description); line != "" {
		problems.Errorf(at, "%q would be read as a description; write Background: or Scenario: exactly so, after plain spaces", strings.Trim(line, " \t"))
	}
}

// CheckProse finds a sentence that stands in a description, because its keyword or its heading is misspelt or missing.
func (g Grammar) CheckProse(s Scenario, problems *diag.List) {
	for line := range strings.Lines(s.Prose) {
		if nearKeyword.MatchString(line) || g.readsAsSentence(line) {
			problems.Errorf(s.Position, "%q would be read as a description and not run; start it with Given, When or Then and a space", strings.Trim(line, " \t\n"))
		}
	}

	// A Feature's own prose may well start with "When", so there only a whole sentence counts.
	for _, line := range s.fileProse {
		if g.readsAsSentence(line.text) {
			problems.Warnf(line.Position, "%.200q is read as a description and not run; put it under a heading such as Scenario:", line.text)
		}
	}
}

// readsAsSentence holds for a known sentence, with or without a word before it.
func (g Grammar) readsAsSentence(line string) bool {
	words := strings.Fields(line)

	return len(words) > 1 && (g.knows(words) || g.knows(words[1:]))
}

func (g Grammar) knows(words []string) bool {
	text := strings.Join(words, " ")
	fits := func(rule Rule) bool { return rule.Pattern.MatchString(text) }

	return slices.ContainsFunc(g, fits) || DeployedPattern.MatchString(text)
}
