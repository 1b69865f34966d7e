package scenarios

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/suggest"
)

const mostSentenceFiles = 1000

// Sentence is a Gherkin sentence that a file of steps defines.
type Sentence struct {
	// Text has a placeholder, such as "{release}", for some of Params.
	Text   string
	Params []string
	// File is a whole path, and Source is where the sentence is written in it.
	File   string
	Source Position
	// ReadStep is [ReadStep] with the values of the scenario that lists the sentence. It is for a step that includes File.
	ReadStep func(text string, at Position, problems *diag.List) (Step, bool)
}

var (
	sentencePlaceholder = regexp.MustCompile(`\{([^{}]*)\}`)
	anyWord             = regexp.MustCompile(`\w+`)
)

// loadSentences reads the files that a scenario lists. Their steps are read where a feature says them.
func (l *loader) loadSentences(s *Scenario, listed decode.Value) {
	for _, path := range l.sentenceFiles(listed) {
		text, ok := l.read(path, listed.Position())
		if !ok {
			continue
		}

		l.included = append(l.included, path)

		// The file is not rendered yet, so any of its words may be a value that it reads.
		for _, word := range anyWord.FindAllString(text, -1) {
			l.wanted[word] = true
		}

		leave := l.Problems.IncludedAt(listed.Position())
		s.Sentences = append(s.Sentences, l.sentencesOf(s, path, text)...)

		leave()
	}
}

func (l *loader) sentenceFiles(listed decode.Value) []string {
	var paths []string

	for _, item := range listed.Items() {
		if !item.IsScalar() {
			continue // the decoder has reported it
		}

		matches, _ := filepath.Glob(beside(item, item.Text())) // a bad pattern matches nothing
		if len(matches) == 0 {
			l.Problems.Errorf(item.Position(), "sentences: no file matches %s", beside(item, item.Text()))
		}

		paths = append(paths, matches...)
	}

	slices.Sort(paths)
	paths = slices.Compact(paths)

	if len(paths) > mostSentenceFiles {
		l.Problems.Errorf(listed.Position(), "sentences: expected at most %d files, found %d", mostSentenceFiles, len(paths))

		return nil
	}

	return paths
}

func (l *loader) sentencesOf(s *Scenario, path, text string) []Sentence {
	before := l.Problems.Count(diag.Error)
	wordings := decode.TopKey(path, text, "sentence", l.Problems).Items()

	declared, ok := l.readParams(path, text)
	if !ok || l.Problems.Count(diag.Error) > before {
		return nil
	}

	if len(wordings) == 0 {
		l.Problems.Errorf(Position{File: path, Line: 1}, `expected a line such as sentence: I install "{release}", found none`)
	}

	var sentences []Sentence

	for _, wording := range wordings {
		if l.checkWording(wording, declared) {
			sentences = append(sentences, Sentence{
				Text: strings.TrimSpace(wording.Text()), Params: declared.names(), File: absolute(path), Source: wording.Position(), ReadStep: l.stepReader(s),
			})
		}
	}

	return sentences
}

func (l *loader) checkWording(wording decode.Value, declared params) bool {
	text := strings.TrimSpace(wording.Text())
	if text == "" || strings.Contains(text, "\n") {
		l.decoder().Mismatch("sentence", wording, "one line of text")

		return false
	}

	var used []string

	for _, match := range sentencePlaceholder.FindAllStringSubmatch(text, -1) {
		name := match[1]

		switch {
		case !declared.has(name):
			l.Problems.Errorf(wording.Position(), "sentence: {%s} is not one of the file's params%s", name, suggest.Hint(name, declared.names()))

			return false
		case slices.Contains(used, name):
			l.Problems.Errorf(wording.Position(), "sentence: {%s} stands in it twice", name)

			return false
		}

		used = append(used, name)
	}

	return true
}

func (l *loader) stepReader(s *Scenario) func(string, Position, *diag.List) (Step, bool) {
	return func(text string, at Position, problems *diag.List) (Step, bool) {
		again := l.afresh(problems, nil)
		step, ok := again.readStep(text, at)

		for _, path := range again.included {
			if !slices.ContainsFunc(s.Includes, func(known string) bool { return absolute(known) == absolute(path) }) {
				s.Includes = append(s.Includes, path)
			}
		}

		return step, ok
	}
}
